# The code that both the tandem program and the Jupyter kernel's server use.
add_library(tandem_apps_common STATIC journal.c)
target_link_libraries(tandem_apps_common PUBLIC tandem_util)
