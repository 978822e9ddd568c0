tandem_test_suite(ptx tandem_device)
target_compile_definitions(test_ptx PRIVATE ACCEPTED_FORMS="${CMAKE_CURRENT_SOURCE_DIR}/accepted.ptx")
