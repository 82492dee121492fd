# A page that has the line %OPTIONS% gets there the options that its program's --help lists.
get_property(programs GLOBAL PROPERTY NUMASORT_PROGRAMS)
foreach(program ${programs})
  set(page ${CMAKE_CURRENT_BINARY_DIR}/${program}.1)
  configure_file(${program}.1.in ${page}.in @ONLY)
  add_custom_command(OUTPUT ${page} DEPENDS ${program} ${page}.in options.awk VERBATIM
    COMMAND ${CMAKE_COMMAND} -E env PROGRAM=$<TARGET_FILE:${program}> PAGE=${page}
      awk -f ${CMAKE_CURRENT_SOURCE_DIR}/options.awk ${page}.in)
  list(APPEND pages ${page})
endforeach()
add_custom_target(manual ALL DEPENDS ${pages})
install(FILES ${pages} DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)
