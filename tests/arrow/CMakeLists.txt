# These need a Python with pyarrow, DuckDB and Polars, which scripts/test installs.
if(NOT NUMASORT_TEST_PYTHON OR NOT TARGET numasort-arrow)
  return()
endif()
set(names files features)
# A sanitized library cannot be loaded into Python.
if(NOT NUMASORT_SANITIZE)
  list(APPEND names stream)
endif()
foreach(name ${names})
  add_test(NAME arrow_${name} COMMAND ${NUMASORT_TEST_PYTHON} -B -m unittest test_${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(arrow_${name} PROPERTIES COST 100 ENVIRONMENT
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/cli;NUMASORT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY};NUMASORT_SANITIZED=${is_sanitized}")
endforeach()
