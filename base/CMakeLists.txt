# util/ is a library of its own, so that a program can link it without linking LLVM.
file(GLOB util_sources CONFIGURE_DEPENDS util/*.c)
add_library(tandem_util STATIC ${util_sources})
target_include_directories(tandem_util PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)
target_link_libraries(tandem_util PUBLIC PkgConfig::GLIB)

tandem_layer(tandem_base USES tandem_util tandem_llvm m EXCEPT "^(util|jit/debugger)/")

add_library(tandem_debugger MODULE jit/debugger/interface.c)
target_include_directories(tandem_debugger PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(tandem_debugger PROPERTIES PREFIX "" OUTPUT_NAME debugger
                                                 LIBRARY_OUTPUT_DIRECTORY ${TANDEM_RESOURCES})
install(TARGETS tandem_debugger LIBRARY DESTINATION lib/tandem)
