# Builds the native part of the wheel, which is the installed tree after packaging/make-portable has
# run on it. scikit-build-core runs this file.
cmake_minimum_required(VERSION 3.25)
project(TandemWheel NONE)
file(REAL_PATH ../.. root)

set(TANDEM_BUILD "" CACHE PATH "An existing build folder to package instead of building")
if(TANDEM_BUILD)
  install(SCRIPT ${TANDEM_BUILD}/cmake_install.cmake)
else()
  set(TANDEM_TESTS OFF CACHE BOOL "")
  add_subdirectory(${root} tandem)
endif()

find_program(PATCHELF patchelf REQUIRED)
install(CODE "set(root [[${root}]])")
install(CODE [[
  execute_process(COMMAND ${root}/packaging/make-portable ${CMAKE_INSTALL_PREFIX}
                  COMMAND_ERROR_IS_FATAL ANY)
  # A wheel cannot hold symbolic links. Remove libtandem.so, and the files that refer to it.
  foreach(name libtandem.so cmake pkgconfig)
    file(REMOVE_RECURSE ${CMAKE_INSTALL_PREFIX}/lib/${name})
  endforeach()
]])
install(CODE "set(data [[${SKBUILD_DATA_DIR}]])")
install(CODE [[
  file(MAKE_DIRECTORY ${data}/share)
  foreach(name jupyter man bash-completion zsh)
    file(RENAME ${CMAKE_INSTALL_PREFIX}/share/${name} ${data}/share/${name})
  endforeach()
]])
install(FILES _tandem_command.py DESTINATION ${SKBUILD_PLATLIB_DIR})
