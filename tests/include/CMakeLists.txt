add_test(NAME compare_headers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare_headers.py
  ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include/cuda /usr/local/cuda)
set_tests_properties(compare_headers PROPERTIES SKIP_RETURN_CODE 77)
