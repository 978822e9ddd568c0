# A libcuda.so.1 for tests, which find it through LD_LIBRARY_PATH.
file(GLOB sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin_libcuda SHARED ${sources})
set(standin ${CMAKE_CURRENT_BINARY_DIR}/standin)
set_target_properties(standin_libcuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin})
target_link_libraries(standin_libcuda PRIVATE tandem_core)
target_link_options(standin_libcuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/exports.map)

foreach(name gpu_table assumptions assemble signatures intrinsics intrinsic_values)
  add_test(NAME ${name} COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_${name}.py)
  set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77 ENVIRONMENT
    "TANDEM_BUILD=${PROJECT_BINARY_DIR};PYTHONDONTWRITEBYTECODE=1")
endforeach()
# These judge what Tandem writes, declares and computes, which a sanitizer does not change.
set_tests_properties(assemble signatures intrinsics intrinsic_values
  PROPERTIES DISABLED ${TANDEM_SANITIZE})
