tandem_test_suite(cpu tandem_device)
tandem_test_bitcode(test_cpu kernels.cu KERNELS_PATH)
