# Clang's lexer is a library of its own, because the fuzzer of cells links it too. The linker takes
# from Clang's archives only what the lexer can reach.
add_library(tandem_lexer STATIC cells/lexer.cpp)
target_include_directories(tandem_lexer PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(tandem_lexer PRIVATE -fno-exceptions -fno-rtti -DNDEBUG)
target_link_libraries(tandem_lexer PRIVATE ${LLVM_LIBRARY_DIR}/libclangLex.a
                      ${LLVM_LIBRARY_DIR}/libclangBasic.a tandem_llvm PkgConfig::GLIB)

pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET jansson libpng)
tandem_layer(tandem_offload USES tandem_host tandem_device tandem_lexer PkgConfig::FORMATS
             EXCEPT ^compiler/worker/)
set_source_files_properties(api/interpreter.c PROPERTIES
                            COMPILE_DEFINITIONS TANDEM_VERSION="${PROJECT_VERSION}")
add_subdirectory(compiler)
add_subdirectory(api)
