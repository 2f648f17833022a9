find_package(GTest REQUIRED CONFIG HINTS ${HIVIZE_TEST_PREFIX})
find_package(rapidcheck REQUIRED CONFIG HINTS ${HIVIZE_TEST_PREFIX})
find_package(ArrowCompute REQUIRED)
include(GoogleTest)

# A glob, so that no test file can be left out by mistake.
file(GLOB_RECURSE tests CONFIGURE_DEPENDS *_test.cc)
add_executable(unit_tests ${tests})
# Optimizing the tests would only lengthen the build.
target_compile_options(unit_tests PRIVATE -O0)
# RapidCheck instantiates std::aligned_storage, which C++23 deprecates.
target_compile_options(unit_tests PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wno-deprecated-declarations>)
target_include_directories(unit_tests PRIVATE .)
hivize_use_precompiled_header(unit_tests)
target_link_libraries(unit_tests PRIVATE hivize_internal ArrowCompute::arrow_compute_shared GTest::gmock_main rapidcheck)
# The libraries that hivize was built against must come before those of the test environment.
get_target_property(arrow Arrow::arrow_shared LOCATION)
cmake_path(GET arrow PARENT_PATH our_libraries)
set_target_properties(unit_tests PROPERTIES SKIP_BUILD_RPATH ON)
target_link_options(unit_tests PRIVATE "LINKER:-rpath,${our_libraries}:${HIVIZE_TEST_PREFIX}/lib")
# Batch plans name the command for their tasks to run.
add_dependencies(unit_tests hivize_command)
if(NOT HIVIZE_SANITIZE)
  add_dependencies(unit_tests check_component_links)
endif()
gtest_discover_tests(unit_tests DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60
  PROPERTIES ENVIRONMENT "RC_PARAMS=seed=1" ENVIRONMENT_MODIFICATION "PATH=path_list_prepend:${CMAKE_BINARY_DIR}/bin")

# Each fuzz/NAME_fuzzer.cc starts from the inputs in fuzz/corpus/NAME/, on which it also runs as a unit test.
add_library(replay_corpus OBJECT fuzz/replay_corpus.cc)
target_link_libraries(replay_corpus PRIVATE hivize_internal)
hivize_use_precompiled_header(replay_corpus)
file(GLOB fuzzers CONFIGURE_DEPENDS fuzz/*_fuzzer.cc)
foreach(fuzzer ${fuzzers})
  string(REGEX REPLACE ".*/(.*)_fuzzer.cc" "\\1" name ${fuzzer})
  add_executable(${name}_fuzzer ${fuzzer})
  hivize_use_precompiled_header(${name}_fuzzer)
  target_compile_options(${name}_fuzzer PRIVATE $<$<CONFIG:Release>:-O0>)
  target_include_directories(${name}_fuzzer PRIVATE .)
  target_link_libraries(${name}_fuzzer PRIVATE hivize_internal)
  if(HIVIZE_SANITIZE MATCHES fuzzer)
    target_link_options(${name}_fuzzer PRIVATE -fsanitize=fuzzer)
  elseif(NOT HIVIZE_SANITIZE STREQUAL thread)  # The fuzzers start no threads.
    target_link_libraries(${name}_fuzzer PRIVATE replay_corpus)
    add_dependencies(unit_tests ${name}_fuzzer)
    add_test(NAME Fuzzer.${name} COMMAND ${name}_fuzzer ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/corpus/${name})
  endif()
endforeach()
