cmake_minimum_required(VERSION 4.4)
project(hivize VERSION 0.1.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL GNU AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 16)
  message(FATAL_ERROR "hivize requires GCC 16 or later; ${CMAKE_CXX_COMPILER} is ${CMAKE_CXX_COMPILER_VERSION}")
endif()

set(HIVIZE_TEST_PREFIX "" CACHE PATH "Installation prefix of GoogleTest and RapidCheck; empty builds no tests")
set(HIVIZE_SANITIZE "" CACHE STRING "Sanitizers, as for -fsanitize=")
# Parsing Arrow's headers costs more than compiling most source files, so each component is compiled in batches.
option(CMAKE_UNITY_BUILD "Compile several source files as one translation unit" ON)

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 16)
# The linker lists its inputs without escaping spaces, and every build would then link again.
set(CMAKE_LINK_DEPENDS_USE_LINKER OFF)

add_compile_options(-Wall -Wextra -Wno-missing-field-initializers -Wno-sign-compare)
# GCC takes each file of a unity batch for a header, in which an anonymous namespace would be a mistake.
add_compile_options($<$<CXX_COMPILER_ID:GNU>:-Wno-subobject-linkage>)
add_compile_options($<$<CXX_COMPILER_ID:Clang>:-Wno-missing-designated-field-initializers>)
if(HIVIZE_SANITIZE)
  add_compile_options(-g1 -fsanitize=${HIVIZE_SANITIZE} -fno-sanitize-recover=all)
  add_link_options(-fsanitize=${HIVIZE_SANITIZE})
elseif(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()

include(cmake/dependencies.cmake)
include(cmake/component.cmake)
add_subdirectory(src)
include(packaging/install.cmake)

if(HIVIZE_TEST_PREFIX)
  enable_testing()
  add_subdirectory(tests)
endif()
