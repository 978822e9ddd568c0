pkg_check_modules(EDIT REQUIRED IMPORTED_TARGET libedit)

file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tandem ${sources})
target_link_libraries(tandem PRIVATE tandem_library PkgConfig::GLIB PkgConfig::EDIT)
set_target_properties(tandem PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}
                                        INSTALL_RPATH $ORIGIN/../lib)
