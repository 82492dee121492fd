# libnumasort, shared and static, with the files by which other builds find it. Neither kind shows any name but
# the public ones, and neither links jemalloc, which cannot be loaded by dlopen.

add_library(numasort_shared SHARED ${library_objects})
add_library(numasort::numasort ALIAS numasort_shared)
set_target_properties(numasort_shared PROPERTIES
  OUTPUT_NAME numasort EXPORT_NAME numasort VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
target_link_libraries(numasort_shared PRIVATE dependencies Threads::Threads m)
# OpenMP's threads may still be ending when a job returns, so dlclose must not unmap their code.
target_link_options(numasort_shared PRIVATE
  LINKER:--version-script=${CMAKE_CURRENT_LIST_DIR}/exports.map LINKER:-z,nodelete)

# An archive cannot hide names that its members share, so they are linked into one member first.
set(whole_object ${PROJECT_BINARY_DIR}/numasort.o)
add_custom_command(OUTPUT ${whole_object} DEPENDS ${library_objects} COMMAND_EXPAND_LISTS VERBATIM
  COMMAND ${CMAKE_LINKER} -r -d -o ${whole_object} ${library_objects}
  COMMAND ${CMAKE_OBJCOPY} --wildcard --keep-global-symbol=numasort_* ${whole_object})
add_library(numasort_static STATIC ${whole_object})
add_library(numasort::static ALIAS numasort_static)
add_dependencies(numasort_static layer_engine)
set_target_properties(numasort_static PROPERTIES OUTPUT_NAME numasort EXPORT_NAME static LINKER_LANGUAGE C)
set(static_link_flags ${DEPENDENCIES_LDFLAGS} ${OpenMP_C_FLAGS} -pthread -lm)
target_link_libraries(numasort_static INTERFACE ${static_link_flags})

foreach(library numasort_shared numasort_static)
  target_sources(${library} PUBLIC FILE_SET HEADERS BASE_DIRS include FILES include/numasort.h)
endforeach()

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/numasort)
install(TARGETS numasort_shared numasort_static EXPORT numasort FILE_SET HEADERS
  INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT numasort NAMESPACE numasort:: FILE numasortConfig.cmake DESTINATION ${package_folder})
include(CMakePackageConfigHelpers)
write_basic_package_version_file(numasortConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/numasortConfigVersion.cmake DESTINATION ${package_folder})

# Paths are relative to the file itself, so that it holds under whichever prefix it is installed.
file(RELATIVE_PATH headers_from_pc ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig ${CMAKE_INSTALL_FULL_INCLUDEDIR})
list(JOIN static_link_flags " " static_link_line)
configure_file(cmake/numasort.pc.in numasort.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/numasort.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
