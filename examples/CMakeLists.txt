# This folder also builds on its own, against an installed numasort.
cmake_minimum_required(VERSION 4.4)
project(numasort_examples LANGUAGES C)
if(NOT TARGET numasort::numasort)
  find_package(numasort 0.1 REQUIRED)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})

foreach(name sort_file push_pull filter sort_array key_function progress)
  add_executable(${name} ${name}.c)
  target_link_libraries(${name} PRIVATE numasort::numasort)
endforeach()

add_executable(sort_array_static sort_array.c)
target_link_libraries(sort_array_static PRIVATE numasort::static)
