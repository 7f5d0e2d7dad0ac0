# What is installed beside the program and the library; and the .deb and tarball that hold it all.
include(GNUInstallDirs)

# The program writes these from its option table, so a build for another machine goes without.
function(dbweir_describe name destination)
  set(file ${PROJECT_BINARY_DIR}/described/${name})
  add_custom_command(
    OUTPUT ${file}
    COMMAND dbweir ${ARGN} > ${file}
    DEPENDS dbweir
    VERBATIM)
  target_sources(described PRIVATE ${file})
  install(FILES ${file} DESTINATION ${destination})
endfunction()

if(NOT CMAKE_CROSSCOMPILING)
  file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/described)
  add_custom_target(described ALL)
  dbweir_describe(dbweir.1 ${CMAKE_INSTALL_MANDIR}/man1 --manual)
  dbweir_describe(dbweir ${CMAKE_INSTALL_DATADIR}/bash-completion/completions --completion bash)
  dbweir_describe(_dbweir ${CMAKE_INSTALL_DATADIR}/zsh/site-functions --completion zsh)
  dbweir_describe(dbweir.fish ${CMAKE_INSTALL_DATADIR}/fish/vendor_completions.d --completion fish)
endif()

install(FILES packaging/dbweir.service DESTINATION lib/systemd/system)
install(FILES packaging/dbweir.sysusers DESTINATION lib/sysusers.d RENAME dbweir.conf)
install(FILES README.md LICENSE TYPE DOC)
install(DIRECTORY docs examples TYPE DOC)

set(DBWEIR_MAINTAINER "dbweir maintainers <maintainers@dbweir.invalid>"
    CACHE STRING "Who answers for the .deb, as NAME <ADDRESS>")
set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
string(TOLOWER dbweir-${PROJECT_VERSION}-${CMAKE_SYSTEM_NAME}-${CMAKE_SYSTEM_PROCESSOR}
       CPACK_PACKAGE_FILE_NAME)
set(CPACK_PACKAGE_CONTACT ${DBWEIR_MAINTAINER})
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "live database migration and change capture")
set(CPACK_PACKAGE_DESCRIPTION
    "dbweir creates the tables, copies the rows while the source is being written
to, follows the change log, and proves the copy equal. It reads MySQL,
MariaDB, OceanBase and Oracle, and writes to MySQL, MariaDB, OceanBase,
PostgreSQL, Kafka and files.

The package has the program, its C library and a systemd service, which is
not enabled.")
set(CPACK_INSTALL_DEFAULT_DIRECTORY_PERMISSIONS
    OWNER_READ OWNER_WRITE OWNER_EXECUTE GROUP_READ GROUP_EXECUTE WORLD_READ WORLD_EXECUTE)
set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/packaging/stage.cmake)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION database)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS ca-certificates)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA postinst prerm postrm triggers)
list(TRANSFORM CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA PREPEND ${PROJECT_SOURCE_DIR}/packaging/deb/)
include(CPack)
