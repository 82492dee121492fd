# The Debian package. dpkg-shlibdeps finds its dependencies in the programs and the library.
file(GLOB manual_pages docs/*.md docs/*.svg)
install(FILES ${manual_pages} CHANGELOG.md TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The numasort maintainers" CACHE STRING "The package's Maintainer field")
set(CPACK_PACKAGE_DESCRIPTION "Sorts and summarises CSV, TSV, lines, JSON, XML, SQLite rows and fixed
records in parallel, within one memory limit. Holds the programs, the C library
and its header.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION utils)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS_POLICY ">=")
if(TARGET numasort-mpi)
  set(CPACK_DEBIAN_PACKAGE_SUGGESTS openmpi-bin)
endif()
include(CPack)
