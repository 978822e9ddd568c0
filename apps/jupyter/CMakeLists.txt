# The Jupyter kernel's server. Only this program links ZeroMQ, so the prompt starts without it.
pkg_check_modules(MESSAGING REQUIRED IMPORTED_TARGET libzmq jansson)
file(GLOB sources CONFIGURE_DEPENDS *.c)
add_executable(tandem_kernel ${sources})
target_compile_definitions(tandem_kernel PRIVATE TANDEM_VERSION="${PROJECT_VERSION}")
target_link_libraries(tandem_kernel PRIVATE tandem_apps_common PkgConfig::MESSAGING)
set_target_properties(tandem_kernel PROPERTIES OUTPUT_NAME tandem-kernel
                                               RUNTIME_OUTPUT_DIRECTORY ${TANDEM_RESOURCES})
