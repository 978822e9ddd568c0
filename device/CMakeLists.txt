tandem_layer(tandem_device USES tandem_base EXCEPT "^(simt/library|codegen/libdevice|codegen/math)/")

# Kernels find SLEEF's functions by name, so the linker sees no use of it.
pkg_check_modules(SLEEF REQUIRED sleef)
target_link_libraries(tandem_device PUBLIC
  "-Wl,--push-state,--no-as-needed,${SLEEF_LINK_LIBRARIES},--pop-state")

# Compiles C files to one NVPTX bitcode file, the same way in every build, and gives its path as a
# macro to the source file that embeds it.
find_program(LLVM_LINK llvm-link-22 REQUIRED)
function(tandem_embed_bitcode name embedder macro)
  add_library(${name} OBJECT ${ARGN})
  target_include_directories(${name} PRIVATE ${PROJECT_SOURCE_DIR})
  set_target_properties(${name} PROPERTIES POSITION_INDEPENDENT_CODE OFF)
  set_property(TARGET ${name} PROPERTY COMPILE_OPTIONS
    -Wall -Wextra -Wshadow --target=nvptx64-nvidia-cuda -march=sm_75 -nogpulib -emit-llvm -O2 -g0
    --cuda-path=/nonexistent "SHELL:-Xclang -target-feature -Xclang +ptx63"
    -ffreestanding -fno-math-errno -ffp-contract=off -fno-vectorize -fno-slp-vectorize
    -fno-convergent-functions -fwrapv -fno-finite-loops "SHELL:-Xclang -no-enable-noundef-analysis")
  set(bitcode ${CMAKE_CURRENT_BINARY_DIR}/${name}.bc)
  add_custom_command(OUTPUT ${bitcode}
    COMMAND ${LLVM_LINK} $<TARGET_OBJECTS:${name}> -o ${bitcode}
    DEPENDS ${name} $<TARGET_OBJECTS:${name}>
    COMMAND_EXPAND_LISTS VERBATIM)
  add_custom_target(${name}_bitcode DEPENDS ${bitcode})
  add_dependencies(tandem_device ${name}_bitcode)
  set_source_files_properties(${embedder} PROPERTIES
    OBJECT_DEPENDS ${bitcode} COMPILE_DEFINITIONS ${macro}="${bitcode}")
endfunction()

file(GLOB math_sources CONFIGURE_DEPENDS codegen/math/*.c)
file(GLOB library_sources CONFIGURE_DEPENDS simt/library/*.c)
tandem_embed_bitcode(cpu_library simt/lower/library.c CPU_LIBRARY_PATH
  ${library_sources} ${math_sources})

file(GLOB libdevice_sources CONFIGURE_DEPENDS codegen/libdevice/*.c)
tandem_embed_bitcode(libdevice codegen/libdevice.c LIBDEVICE_PATH
  ${libdevice_sources} ${math_sources})
