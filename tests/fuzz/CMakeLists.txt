# libFuzzer targets. They need clang, and the layers built with its coverage; ./run sets that up.
if(NOT NUMASORT_SANITIZE MATCHES "fuzzer-no-link")
  return()
endif()

# A source with a header beside it is shared by the targets, and every other is one.
add_library(fuzz_support STATIC)
target_link_libraries(fuzz_support PUBLIC layer_engine)
add_custom_target(fuzzers)
file(GLOB sources CONFIGURE_DEPENDS *.c)
foreach(source ${sources})
  cmake_path(GET source STEM name)
  if(EXISTS ${CMAKE_CURRENT_SOURCE_DIR}/${name}.h)
    target_sources(fuzz_support PRIVATE ${source})
    continue()
  endif()
  add_executable(fuzz_${name} ${source})
  set_target_properties(fuzz_${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(fuzz_${name} PRIVATE fuzz_support)
  target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer)
  add_dependencies(fuzzers fuzz_${name})
endforeach()

# This parser is part of the program, and exits on a bad argument.
set(sort ${PROJECT_SOURCE_DIR}/tools/sort)
target_sources(fuzz_gnu_arguments PRIVATE ${sort}/gnu_arguments.c ${sort}/gnu_help.c ${sort}/gnu_quote.c ${sort}/gnu_values.c)
target_link_libraries(fuzz_gnu_arguments PRIVATE tools_common)
target_link_options(fuzz_gnu_arguments PRIVATE LINKER:--wrap=exit)
