tandem_test_suite(cpu tandem_device)

set(kernels ${CMAKE_CURRENT_BINARY_DIR}/kernels.bc)
add_custom_command(OUTPUT ${kernels}
  COMMAND ${CMAKE_CXX_COMPILER} -x cuda --cuda-device-only --offload-arch=sm_80 --cuda-feature=+ptx78
    -nocudainc -nocudalib -Wno-unknown-cuda-version -O2 -Xclang -disable-llvm-passes
    -gline-tables-only -emit-llvm -c ${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu -o ${kernels}
  DEPENDS kernels.cu VERBATIM)
add_custom_target(test_cpu_kernels DEPENDS ${kernels})
add_dependencies(test_cpu test_cpu_kernels)
target_compile_definitions(test_cpu PRIVATE KERNELS_PATH="${kernels}")
