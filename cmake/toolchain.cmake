# The compilers that the sources are written for. clang serves the checks that GCC lacks.
function(numasort_require_compiler language)
  set(least_GNU 16)
  set(least_Clang 22)
  set(name ${CMAKE_${language}_COMPILER_ID})
  set(version ${CMAKE_${language}_COMPILER_VERSION})
  if(NOT DEFINED least_${name} OR version VERSION_LESS least_${name})
    message(FATAL_ERROR "numasort needs GCC ${least_GNU} or later, but ${CMAKE_${language}_COMPILER} is ${name} ${version}. "
      "Name a newer one, as in: cmake --fresh -B build -DCMAKE_C_COMPILER=gcc-16 -DCMAKE_CXX_COMPILER=g++-16")
  endif()
endfunction()
