# Loading and relocating shared libraries is much of a small sort's time, and ICU with libstdc++ is most of that.
# So one program may take the same libraries from static archives, while every other target keeps the shared ones.

# An interface library: the SHARED targets, or for a program that starts fast, the libraries named after STATIC.
function(numasort_link_choice name)
  cmake_parse_arguments(GIVEN "" "" "SHARED;STATIC" ${ARGN})
  add_library(${name} INTERFACE)
  set(starts_fast $<BOOL:$<TARGET_PROPERTY:NUMASORT_STARTS_FAST>>)
  foreach(target ${GIVEN_SHARED})
    target_link_libraries(${name} INTERFACE $<$<NOT:${starts_fast}>:${target}>)
  endforeach()

  # hwloc loads plugins, and the archive of xxHash lacks the choice of vector code at run time.
  set(always_shared hwloc xxhash m dl pthread)
  foreach(library ${GIVEN_STATIC})
    set(places HINTS ${DEPENDENCIES_LIBRARY_DIRS} ${JEMALLOC_LIBRARY_DIRS} ${CMAKE_C_IMPLICIT_LINK_DIRECTORIES})
    if(NOT library IN_LIST always_shared)
      find_library(NUMASORT_LINK_${library} NAMES lib${library}.a ${library} NAMES_PER_DIR ${places})
    endif()
    if(NUMASORT_LINK_${library})
      set(library ${NUMASORT_LINK_${library}})
    elseif(OpenMP_${library}_LIBRARY)
      set(library ${OpenMP_${library}_LIBRARY})
    endif()
    target_link_libraries(${name} INTERFACE $<${starts_fast}:${library}>)
  endforeach()
endfunction()

function(numasort_start_fast program)
  if(NUMASORT_FAST_START AND NOT NUMASORT_SANITIZE)
    set_target_properties(${program} PROPERTIES NUMASORT_STARTS_FAST ON)
    target_link_directories(${program} PRIVATE ${DEPENDENCIES_LIBRARY_DIRS})
    target_link_options(${program} PRIVATE -static-libgcc LINKER:--gc-sections,--as-needed)
  endif()
endfunction()
