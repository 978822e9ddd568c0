tandem_test(NAME compare_headers COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/compare_headers.py
  ${CMAKE_CXX_COMPILER} ${PROJECT_SOURCE_DIR}/include/cuda ${TEST_TOOLKIT})
