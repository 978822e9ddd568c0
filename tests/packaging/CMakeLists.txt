# The embedding examples, built here too so that the sanitizers and analysers see them.
foreach(name host teardown)
  add_executable(embedding_${name} ${PROJECT_SOURCE_DIR}/examples/embedding/${name}.c)
  target_link_libraries(embedding_${name} PRIVATE tandem_library)
  tandem_test(NAME embedding_${name} COMMAND embedding_${name})
endforeach()

# These pack what has been built, and compile none of it again.
foreach(name tree deb wheel)
  tandem_test(NAME install_${name} COMMAND ${TEST_PYTHON} -B -m pytest -q -p no:cacheprovider
                                        ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(install_${name} PROPERTIES DISABLED ${TANDEM_SANITIZE}
                                                  ENVIRONMENT TANDEM_BUILD=${PROJECT_BINARY_DIR})
endforeach()
