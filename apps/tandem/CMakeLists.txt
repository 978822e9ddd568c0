pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB_RECURSE sources CONFIGURE_DEPENDS *.c)
add_executable(tandem ${sources})
target_link_libraries(tandem PRIVATE tandem_library tandem_apps_common PkgConfig::EDIT)
add_dependencies(tandem tandem_kernel)
set_target_properties(tandem PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                        INSTALL_RPATH $ORIGIN/../lib)
