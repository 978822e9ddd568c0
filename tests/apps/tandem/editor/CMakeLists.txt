tandem_test(NAME editor COMMAND ${TEST_PYTHON} -B -m unittest discover -s ${CMAKE_CURRENT_SOURCE_DIR})
set_tests_properties(editor PROPERTIES ENVIRONMENT
                     "TANDEM=$<TARGET_FILE:tandem>;PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/apps/tandem")
