tandem_test_suite(target tandem_device)
target_compile_options(test_target PRIVATE -idirafter${TEST_TOOLKIT}/include)
