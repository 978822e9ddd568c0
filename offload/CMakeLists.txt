pkg_check_modules(FORMATS REQUIRED IMPORTED_TARGET jansson libpng)
tandem_layer(tandem_offload USES tandem_host tandem_device PkgConfig::FORMATS EXCEPT ^compiler/worker/)
set_source_files_properties(api/interpreter.c PROPERTIES
                            COMPILE_DEFINITIONS TANDEM_VERSION="${PROJECT_VERSION}")
add_subdirectory(compiler)
add_subdirectory(api)
