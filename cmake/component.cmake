# hivize_use_precompiled_header(TARGET)
#
# Makes a target share the precompiled header of hivize_core. Only Clang builds use one.
function(hivize_use_precompiled_header target)
  if(NOT CMAKE_CXX_COMPILER_ID STREQUAL Clang)
    return()
  elseif(target STREQUAL hivize_core)
    target_precompile_headers(${target} PRIVATE <algorithm> <chrono> <expected> <filesystem> <functional> <map> <mutex>
      <random> <ranges> <set> <thread> <arrow/api.h> <fmt/ranges.h> <nlohmann/json.hpp> <parquet/metadata.h>)
  else()
    target_precompile_headers(${target} REUSE_FROM hivize_core)
  endif()
endfunction()

# hivize_add_component(NAME [COMPONENTS name...] [LIBRARIES target...])
#
# Defines the object library hivize_NAME and adds its objects to libhivize.a. COMPONENTS lists every component that
# it depends on. They must already be defined, which rules out a cycle.
function(hivize_add_component name)
  cmake_parse_arguments(PARSE_ARGV 1 arg "" "" "COMPONENTS;LIBRARIES")
  list(TRANSFORM arg_COMPONENTS PREPEND hivize_)
  foreach(component ${arg_COMPONENTS})
    if(NOT TARGET ${component})
      message(FATAL_ERROR "component ${name} depends on ${component}, which is not a lower layer")
    endif()
  endforeach()

  add_library(hivize_${name} OBJECT)
  set_target_properties(hivize_${name} PROPERTIES UNITY_BUILD_MODE GROUP)
  target_link_libraries(hivize_${name} PUBLIC ${arg_COMPONENTS} ${arg_LIBRARIES})
  hivize_use_precompiled_header(hivize_${name})
  target_link_libraries(hivize PRIVATE $<BUILD_LOCAL_INTERFACE:hivize_${name}>)
  target_link_libraries(hivize_internal INTERFACE hivize_${name})

  # This program links only if the component uses no symbol of an undeclared one. The tests build it.
  add_executable(link_${name} EXCLUDE_FROM_ALL ${PROJECT_SOURCE_DIR}/cmake/empty_main.cc)
  target_link_libraries(link_${name} PRIVATE hivize_${name} ${arg_COMPONENTS})
  add_dependencies(check_component_links link_${name})
endfunction()

# hivize_add_sources(COMPONENT GROUP file...)
#
# Adds source files to a component. The files of one GROUP are compiled as one translation unit.
function(hivize_add_sources component group)
  target_sources(hivize_${component} PRIVATE ${ARGN})
  set_source_files_properties(${ARGN} PROPERTIES UNITY_GROUP ${group})
endfunction()
