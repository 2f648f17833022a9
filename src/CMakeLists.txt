add_library(hivize STATIC)
set_target_properties(hivize PROPERTIES ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

# The library together with its private headers, for the command and the tests.
add_library(hivize_internal INTERFACE)
target_link_libraries(hivize_internal INTERFACE hivize)

add_custom_target(check_component_links)

# From the lowest layer to the highest.
foreach(component core batch inventory hiveql jobs cli)
  add_subdirectory(${component})
endforeach()

add_executable(hivize_command main.cc)
target_link_libraries(hivize_command PRIVATE hivize_internal)
set_target_properties(hivize_command PROPERTIES OUTPUT_NAME hivize RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
add_custom_command(TARGET hivize_command POST_BUILD
  COMMAND ${CMAKE_COMMAND} -E create_symlink hivize ${PROJECT_BINARY_DIR}/bin/convert-to-hive)

# The loops over rows are in core and inventory. In the other components, -O3 would only lengthen the build.
target_compile_options(hivize_hiveql PRIVATE $<$<CONFIG:Release>:-O2>)
foreach(component batch jobs cli)
  target_compile_options(hivize_${component} PRIVATE $<$<CONFIG:Release>:-Os>)
endforeach()
