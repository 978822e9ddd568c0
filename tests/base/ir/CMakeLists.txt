tandem_test_suite(ir tandem_base)
