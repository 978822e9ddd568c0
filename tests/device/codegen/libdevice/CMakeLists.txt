# The math for GPUs with no toolkit, compiled for the host.
tandem_test_suite(libdevice m)
file(GLOB portable_math CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/device/codegen/libdevice/*.c)
list(FILTER portable_math EXCLUDE REGEX bindings)
target_sources(test_libdevice PRIVATE ${portable_math})
target_include_directories(test_libdevice PRIVATE ${PROJECT_SOURCE_DIR})
target_compile_options(test_libdevice PRIVATE -ffp-contract=off -Wno-pass-failed)
