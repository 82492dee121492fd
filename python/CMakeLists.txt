# The extension holds the whole library, so a wheel needs no libnumasort beside it.
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.SABIModule)
file(GLOB sources CONFIGURE_DEPENDS extension/*.c)
Python_add_library(numasort_python MODULE USE_SABI 3.11 WITH_SOABI ${sources})
set(package ${CMAKE_CURRENT_BINARY_DIR}/numasort)
set_target_properties(numasort_python PROPERTIES OUTPUT_NAME _engine LIBRARY_OUTPUT_DIRECTORY ${package})
target_include_directories(numasort_python PRIVATE ${PROJECT_SOURCE_DIR})
target_link_libraries(numasort_python PRIVATE numasort::static)
target_link_options(numasort_python PRIVATE LINKER:--exclude-libs,ALL)
install(TARGETS numasort_python DESTINATION numasort COMPONENT python EXCLUDE_FROM_ALL)

# With these links, this folder of the build serves as PYTHONPATH.
file(MAKE_DIRECTORY ${package})
file(GLOB modules CONFIGURE_DEPENDS numasort/*.py)
foreach(module ${modules})
  cmake_path(GET module FILENAME name)
  file(CREATE_LINK ${module} ${package}/${name} SYMBOLIC)
endforeach()

# The library looks for the module of Parquet and Arrow files beside itself.
if(TARGET numasort-arrow)
  add_dependencies(numasort_python numasort-arrow)
  install(TARGETS numasort-arrow DESTINATION numasort COMPONENT python EXCLUDE_FROM_ALL)
  file(CREATE_LINK ${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libnumasort-arrow.so ${package}/libnumasort-arrow.so SYMBOLIC)
endif()
