# The Python package loads this module with ctypes.
add_library(tandem_python_streams MODULE streams.cpp)
set_target_properties(tandem_python_streams PROPERTIES PREFIX "" OUTPUT_NAME python_streams
                                                       LIBRARY_OUTPUT_DIRECTORY ${TANDEM_RESOURCES})
add_dependencies(tandem tandem_python_streams)
install(TARGETS tandem_python_streams LIBRARY DESTINATION lib/tandem)
