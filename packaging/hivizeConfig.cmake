# Defines the target hivize::hivize. This file may be reached through a symbolic link.
get_filename_component(_hivize_directory "${CMAKE_CURRENT_LIST_FILE}" REALPATH)
get_filename_component(_hivize_directory "${_hivize_directory}" DIRECTORY)
include("${_hivize_directory}/hivizeTargets.cmake")
unset(_hivize_directory)
