# The linker sends the library's own calls, and no other library's, through injector.c.
set(wrapped malloc calloc realloc aligned_alloc strdup strndup realpath free mmap munmap
  open close read pread write pwrite pwritev stat fstat statfs access faccessat readlink opendir lseek poll
  mkdir linkat rename ftruncate fallocate fsync fchmod flock getrandom
  lstat fstatfs link)
list(TRANSFORM wrapped PREPEND LINKER:--wrap=)

add_executable(fault_test fault_test.c injector.c trial.c)
set_target_properties(fault_test PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
target_link_libraries(fault_test PRIVATE layer_engine PkgConfig::CMOCKA)
target_link_options(fault_test PRIVATE ${wrapped})
target_compile_options(fault_test PRIVATE -Wno-missing-field-initializers)
add_test(NAME fault_test COMMAND fault_test)
set_tests_properties(fault_test PROPERTIES COST 200 ENVIRONMENT OMP_WAIT_POLICY=passive)
