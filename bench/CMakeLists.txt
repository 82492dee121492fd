# A sanitizer's runtime must be loaded first, so it allows no preloading.
if(NUMASORT_TESTS AND NOT NUMASORT_SANITIZE)
  add_test(NAME many_cores COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/many_cores/run --runs 1 --warm-mib 0 4
    $<TARGET_FILE:numasort-gen> lines --rows 50000 --threads {cores})
  set_tests_properties(many_cores PROPERTIES PASS_REGULAR_EXPRESSION "^[0-9.]+x on 4 cores")
endif()

# Google Benchmark is C++ and optional, so that compiler is looked for only when the library is there.
pkg_check_modules(BENCHMARK QUIET IMPORTED_TARGET benchmark)
if(NOT BENCHMARK_FOUND)
  return()
endif()
include(CheckLanguage)
check_language(CXX)
if(NOT CMAKE_CXX_COMPILER)
  return()
endif()
enable_language(CXX)
numasort_require_compiler(CXX)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_FLAGS_RELEASE ${CMAKE_C_FLAGS_RELEASE})

add_executable(numasort-microbench harness.cc stages.c library.c)
target_compile_features(numasort-microbench PRIVATE cxx_std_23)
target_link_libraries(numasort-microbench PRIVATE layer_engine PkgConfig::BENCHMARK)

if(NUMASORT_TESTS)
  add_test(NAME microbench COMMAND numasort-microbench --benchmark_min_time=0)
  set_tests_properties(microbench PROPERTIES ENVIRONMENT "NUMASORT_BENCH_ITEMS=20000;NUMASORT_BENCH_CSV_SIZE=1M")
endif()
