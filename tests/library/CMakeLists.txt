# These see the library as a program would: through its header, and linked to what is installed.
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
foreach(name order control)
  add_executable(library_${name}_test ${name}_test.c)
  target_include_directories(library_${name}_test PRIVATE ${PROJECT_SOURCE_DIR})
  target_link_libraries(library_${name}_test PRIVATE numasort::numasort PkgConfig::CMOCKA Threads::Threads)
  add_test(NAME library_${name} COMMAND library_${name}_test)
endforeach()

add_test(NAME library_examples COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_library.py Examples)
set(scripted library_examples)
# A sanitized library serves only programs that are built the same way.
if(NOT NUMASORT_SANITIZE)
  add_test(NAME library_installed COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/test_library.py Installed)
  list(APPEND scripted library_installed)
endif()
set_tests_properties(${scripted} PROPERTIES ENVIRONMENT "NUMASORT_BUILD=${PROJECT_BINARY_DIR};CC=${CMAKE_C_COMPILER}")
