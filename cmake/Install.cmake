include(GNUInstallDirs)

set(programs shardtool tarmill-loader)
if(TARMILL_TRAINER)
  list(APPEND programs tarmill)
endif()
# Libraries are looked for in the installation, wherever it is moved, and then where they were built.
set_target_properties(${programs} PROPERTIES
  INSTALL_RPATH $ORIGIN/../lib
  INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS ${programs})
install(DIRECTORY recipes DESTINATION ${CMAKE_INSTALL_DATADIR}/tarmill)
install(DIRECTORY docs TYPE DOC)
install(FILES LICENSE README.md TYPE DOC)
