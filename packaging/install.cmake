# hivize is installed into the environment that holds its libraries, and nothing installed names that folder.
set_target_properties(hivize_command PROPERTIES INSTALL_RPATH $ORIGIN/../lib)
install(TARGETS hivize_command DESTINATION bin)
install(FILES ${CMAKE_BINARY_DIR}/bin/convert-to-hive DESTINATION bin)
install(TARGETS hivize EXPORT hivizeTargets DESTINATION lib INCLUDES DESTINATION include)
install(DIRECTORY include/hivize DESTINATION include)

foreach(command hivize convert-to-hive)
  install(FILES packaging/completion/hivize.bash DESTINATION share/bash-completion/completions RENAME ${command})
  install(FILES packaging/completion/hivize.fish DESTINATION share/fish/vendor_completions.d RENAME ${command}.fish)
endforeach()
install(FILES packaging/completion/hivize.zsh DESTINATION share/zsh/site-functions RENAME _hivize)

# The package names the libraries' files. Their own packages could find the system's copies, or need a newer CMake.
# libstdc++ is among them because that of the caller's compiler may be older than hivize's.
foreach(library ${shared_libraries} libstdc++)
  if(TARGET ${library})
    get_target_property(library ${library} LOCATION)
  endif()
  cmake_path(GET library STEM name)
  target_link_libraries(hivize INTERFACE $<INSTALL_INTERFACE:$<INSTALL_PREFIX>/lib/${name}.so>)
endforeach()
target_link_libraries(hivize INTERFACE -pthread ${CMAKE_DL_LIBS})
# The public headers need no more than C++20.
target_compile_features(hivize INTERFACE cxx_std_20)
install(EXPORT hivizeTargets NAMESPACE hivize:: DESTINATION lib/cmake/hivize)
include(CMakePackageConfigHelpers)
write_basic_package_version_file(generated/hivizeConfigVersion.cmake COMPATIBILITY SameMinorVersion)
install(FILES packaging/hivizeConfig.cmake ${CMAKE_BINARY_DIR}/generated/hivizeConfigVersion.cmake
  DESTINATION lib/cmake/hivize)
