# Programs see the public header and this folder, and nothing else of the library.
function(numasort_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS ${folder}/*.c)
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE ${ARGN})
  install(TARGETS ${name})
  install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME ${name})
  set_property(GLOBAL APPEND PROPERTY NUMASORT_PROGRAMS ${name})
endfunction()

add_library(tools_common STATIC common/cli.c)
target_link_libraries(tools_common PUBLIC layer_engine)

file(GLOB front_sources CONFIGURE_DEPENDS front/*.c)
add_library(tools_front OBJECT ${front_sources})
target_link_libraries(tools_front PUBLIC tools_common)
# Sanitizers bring their own allocator.
if(NOT NUMASORT_SANITIZE)
  pkg_check_modules(JEMALLOC REQUIRED IMPORTED_TARGET jemalloc)
  target_compile_definitions(tools_front PRIVATE WITH_JEMALLOC)
  numasort_link_choice(allocator SHARED PkgConfig::JEMALLOC STATIC jemalloc)
  target_link_libraries(tools_front PUBLIC allocator)
endif()

numasort_program(numasort sort tools_front)
numasort_start_fast(numasort)
# The name `sort` has a directory of its own, so that only those who put it on PATH get it.
set(sort_folder ${CMAKE_INSTALL_LIBEXECDIR}/numasort)
cmake_path(ABSOLUTE_PATH sort_folder BASE_DIRECTORY ${CMAKE_INSTALL_PREFIX} OUTPUT_VARIABLE full_sort_folder)
file(RELATIVE_PATH program_from_link ${full_sort_folder} ${CMAKE_INSTALL_FULL_BINDIR}/numasort)
file(CREATE_LINK ${program_from_link} ${CMAKE_CURRENT_BINARY_DIR}/installed-sort SYMBOLIC)
install(FILES ${CMAKE_CURRENT_BINARY_DIR}/installed-sort DESTINATION ${sort_folder} RENAME sort)

numasort_program(numasort-verify verify tools_front)
numasort_program(numasort-gen gen tools_common)
numasort_program(numasort-bench bench tools_common)

find_package(MPI COMPONENTS C)
if(MPI_C_FOUND)
  numasort_program(numasort-mpi mpi tools_front MPI::MPI_C)
endif()
