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
