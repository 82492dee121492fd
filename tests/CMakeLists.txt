pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)

# unit/LAYER_*_test.c links that layer and those below it.
file(GLOB unit_tests CONFIGURE_DEPENDS unit/*_test.c)
foreach(source ${unit_tests})
  get_filename_component(name ${source} NAME_WE)
  string(REGEX MATCH "^[a-z]+" layer ${name})
  add_executable(${name} ${source})
  set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR})
  target_link_libraries(${name} PRIVATE layer_${layer} PkgConfig::CMOCKA)
  add_test(NAME ${name} COMMAND ${name})
endforeach()

# The programs, run as a user would run them.
find_package(Python3 3.11 REQUIRED COMPONENTS Interpreter)
string(COMPARE NOTEQUAL "${NUMASORT_SANITIZE}" "" is_sanitized)
file(GLOB program_tests CONFIGURE_DEPENDS cli/test_*.py)
foreach(source ${program_tests})
  get_filename_component(module ${source} NAME_WE)
  string(REPLACE test_ cli_ name ${module})
  add_test(NAME ${name} COMMAND Python3::Interpreter -B -m unittest ${module}
    WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/cli)
  set_tests_properties(${name} PROPERTIES COST 100
    ENVIRONMENT "NUMASORT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};NUMASORT_SANITIZED=${is_sanitized}")
endforeach()

add_test(NAME layout COMMAND Python3::Interpreter -B ${CMAKE_CURRENT_SOURCE_DIR}/layout/test_layout.py)

# One that has pytest, NumPy and pyarrow, as scripts/test installs it.
find_program(NUMASORT_TEST_PYTHON python3 HINTS ${PROJECT_SOURCE_DIR}/build-test/python/bin NO_CACHE)

file(GLOB suites CONFIGURE_DEPENDS */CMakeLists.txt)
foreach(suite ${suites})
  get_filename_component(folder ${suite} DIRECTORY)
  add_subdirectory(${folder})
endforeach()
