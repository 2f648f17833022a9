# The compiler of the sanitizer builds and the fuzzers, and the built-in headers for clang-tidy.
name: hivize-clang
channels:
  - conda-forge
  - nodefaults
dependencies:
  - clangxx=22.*
  - compiler-rt=22.*
  - llvm-tools=22.*
