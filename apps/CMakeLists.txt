add_subdirectory(common)
add_subdirectory(tandem)
add_subdirectory(jupyter)
add_subdirectory(python/streams)
