# What Tandem is built with where apt has no LLVM 22. scripts/build makes this environment by itself.
name: tandem
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangdev=22
  - clangxx=22
  - cmake>=3.25
  - compiler-rt=22
  - expat
  - glib
  - gmock
  - gtest
  - jansson
  - libedit
  - libgcc-devel_linux-64=14
  - libopenblas
  - libpng
  - libstdcxx-devel_linux-64=14
  - lld=22
  - llvmdev=22
  - ninja
  - patchelf
  - pkg-config
  - sleef
  - sysroot_linux-64=2.34
  - xz
  - zeromq
  - zlib
  - zstd
