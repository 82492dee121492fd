# The Python that runs these need not be the one whose headers the extension was built with.
if(NUMASORT_PYTHON)
  add_test(NAME python_package COMMAND ${NUMASORT_TEST_PYTHON} -m pytest --quiet -p no:cacheprovider ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(python_package PROPERTIES COST 100
    ENVIRONMENT "PYTHONPATH=${PROJECT_BINARY_DIR}/python;PYTHONDONTWRITEBYTECODE=1;NUMASORT_BIN=${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
endif()
