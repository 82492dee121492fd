# The module for Parquet and Arrow files: the only code that links Arrow C++. Without Arrow the rest is built all the same.
set(NUMASORT_ARROW_PREFIX ${PROJECT_SOURCE_DIR}/build-arrow CACHE PATH "Where to look for Arrow C++ first")
set(least_version 23)
option(NUMASORT_ARROW "Build the module for Parquet and Arrow files, if Arrow C++ is there" ON)
if(NOT NUMASORT_ARROW)
  return()
endif()

# Arrow's CMake package would bring in all the libraries that it was built with, so only its own files are looked for.
find_path(arrow_headers parquet/arrow/reader.h HINTS ${NUMASORT_ARROW_PREFIX} PATH_SUFFIXES include NO_CACHE)
find_library(arrow_library arrow HINTS ${NUMASORT_ARROW_PREFIX} PATH_SUFFIXES lib NO_CACHE)
find_library(parquet_library parquet HINTS ${NUMASORT_ARROW_PREFIX} PATH_SUFFIXES lib NO_CACHE)
if(arrow_headers AND arrow_library AND parquet_library)
  file(STRINGS ${arrow_headers}/arrow/util/config.h version_line REGEX "#define ARROW_VERSION_MAJOR")
  string(REGEX MATCH "[0-9]+" arrow_version "${version_line}")
  include(CheckLanguage)
  check_language(CXX)
endif()
if(NOT arrow_version OR arrow_version LESS least_version OR NOT CMAKE_CXX_COMPILER)
  message(NOTICE "Parquet and Arrow files will be refused: they need Arrow C++ ${least_version} or later with Parquet, "
    "and a C++ compiler. scripts/demo installs Arrow where it can; or give -DNUMASORT_ARROW_PREFIX=FOLDER.")
  return()
endif()
message(STATUS "Found Arrow C++ ${arrow_version}: ${arrow_library}")
enable_language(CXX)
numasort_require_compiler(CXX)

# A conda prefix also has the headers of ICU, zstd and others, which must not hide the system's.
set(headers ${CMAKE_CURRENT_BINARY_DIR}/headers)
file(MAKE_DIRECTORY ${headers})
foreach(folder arrow parquet)
  file(CREATE_LINK ${arrow_headers}/${folder} ${headers}/${folder} SYMBOLIC)
endforeach()

file(GLOB sources CONFIGURE_DEPENDS *.cc)
add_library(numasort-arrow MODULE ${sources})
# Arrow's headers take most of the time to compile, so they are read once.
set_target_properties(numasort-arrow PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 CXX_STANDARD 23
  CXX_SCAN_FOR_MODULES OFF CXX_VISIBILITY_PRESET hidden)
target_include_directories(numasort-arrow PRIVATE ${PROJECT_SOURCE_DIR})
target_include_directories(numasort-arrow SYSTEM PRIVATE ${headers})
target_link_libraries(numasort-arrow PRIVATE ${parquet_library} ${arrow_library})
set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})
# Arrow itself has no sanitizer in it, and inline code from its headers must agree with it.
if(NUMASORT_SANITIZE)
  target_compile_options(numasort-arrow PRIVATE -fno-sanitize=all -O0 -DNDEBUG)
endif()
cmake_path(GET arrow_library PARENT_PATH arrow_folder)
if(NOT arrow_folder IN_LIST CMAKE_CXX_IMPLICIT_LINK_DIRECTORIES)
  set_target_properties(numasort-arrow PROPERTIES INSTALL_RPATH ${arrow_folder})
endif()
install(TARGETS numasort-arrow LIBRARY DESTINATION ${module_folder})
