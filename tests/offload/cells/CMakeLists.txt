# The splitter is compiled again here, with the coverage counters that guide libFuzzer.
add_executable(fuzz_cell fuzz_cell.c ${PROJECT_SOURCE_DIR}/offload/cells/cell.c
                         ${PROJECT_SOURCE_DIR}/offload/cells/scanner.c ${PROJECT_SOURCE_DIR}/base/util/error.c)
target_include_directories(fuzz_cell PRIVATE ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_compile_options(fuzz_cell PRIVATE -fsanitize=fuzzer)
target_link_options(fuzz_cell PRIVATE -fsanitize=fuzzer)
target_link_libraries(fuzz_cell PRIVATE PkgConfig::GLIB)

file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/found)
add_test(NAME fuzz_cell COMMAND fuzz_cell -seed=1 -runs=20000 -max_len=600 -verbosity=0 found
                                ${PROJECT_SOURCE_DIR}/tests/cases/cells)
