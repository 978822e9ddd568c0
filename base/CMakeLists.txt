tandem_layer(tandem_base USES tandem_llvm PkgConfig::GLIB m EXCEPT ^jit/debugger/)
target_include_directories(tandem_base PUBLIC ${PROJECT_SOURCE_DIR} ${PROJECT_SOURCE_DIR}/include)

add_library(tandem_debugger MODULE jit/debugger/interface.c)
target_include_directories(tandem_debugger PRIVATE ${PROJECT_SOURCE_DIR})
set_target_properties(tandem_debugger PROPERTIES PREFIX "" OUTPUT_NAME debugger
                                                 LIBRARY_OUTPUT_DIRECTORY ${TANDEM_RESOURCES})
install(TARGETS tandem_debugger LIBRARY DESTINATION lib/tandem)
