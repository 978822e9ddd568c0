add_subdirectory(tandem)
add_subdirectory(jupyter)
