tandem_test_suite(util tandem_util)
