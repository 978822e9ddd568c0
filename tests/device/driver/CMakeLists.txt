tandem_test_suite(driver tandem_device)

set(module ${CMAKE_CURRENT_BINARY_DIR}/module.bc)
add_custom_command(OUTPUT ${module}
  COMMAND ${CMAKE_CXX_COMPILER} -x cuda --cuda-device-only --offload-arch=sm_80 --cuda-feature=+ptx78
    -nocudainc -nocudalib -Wno-unknown-cuda-version -O2 -Xclang -disable-llvm-passes
    -gline-tables-only -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/module.cu -o ${module}
  DEPENDS module.cu VERBATIM)
add_custom_target(test_driver_module DEPENDS ${module})
add_dependencies(test_driver test_driver_module)
target_compile_definitions(test_driver PRIVATE MODULE_PATH="${module}")

# A libcuda.so.1 for tests, which find it through LD_LIBRARY_PATH.
file(GLOB sources CONFIGURE_DEPENDS standin/*.c)
add_library(standin_libcuda SHARED ${sources})
set(standin ${CMAKE_CURRENT_BINARY_DIR}/standin)
set_target_properties(standin_libcuda PROPERTIES
  OUTPUT_NAME cuda SOVERSION 1 LIBRARY_OUTPUT_DIRECTORY ${standin})
target_link_libraries(standin_libcuda PRIVATE tandem_device)
target_link_options(standin_libcuda PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_SOURCE_DIR}/standin/exports.map)

tandem_test(NAME gpu_table COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_gpu_table.py)
add_test(NAME no_driver COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/test_no_driver.py)
set_tests_properties(no_driver PROPERTIES SKIP_RETURN_CODE 77)
set_tests_properties(gpu_table no_driver PROPERTIES ENVIRONMENT
  "TANDEM_BUILD=${PROJECT_BINARY_DIR};PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/device;PYTHONDONTWRITEBYTECODE=1")
