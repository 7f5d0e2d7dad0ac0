# CPack runs this on the installed tree, just before it packs that.
function(run)
  execute_process(COMMAND ${ARGN} COMMAND_ERROR_IS_FATAL ANY)
endfunction()

file(GLOB_RECURSE archives ${CPACK_TEMPORARY_DIRECTORY}/*.a)
foreach(archive IN LISTS archives)
  run(strip --strip-debug --enable-deterministic-archives --remove-section=.comment ${archive})
endforeach()

if(NOT CPACK_GENERATOR STREQUAL "DEB")
  return()
endif()

# The rest is what Debian's policy asks for.
set(share ${CPACK_TEMPORARY_DIRECTORY}/usr/share)
set(doc ${share}/doc/dbweir)
file(REMOVE ${doc}/LICENSE)
configure_file(${CMAKE_CURRENT_LIST_DIR}/deb/copyright ${doc}/copyright
               COPYONLY NO_SOURCE_PERMISSIONS)
configure_file(${CMAKE_CURRENT_LIST_DIR}/deb/lintian-overrides ${share}/lintian/overrides/dbweir
               COPYONLY NO_SOURCE_PERMISSIONS)
set(ENV{LC_ALL} C)
string(TIMESTAMP date "%a, %d %b %Y %H:%M:%S +0000" UTC)
file(WRITE ${doc}/changelog
     "dbweir (${CPACK_PACKAGE_VERSION}) unstable; urgency=medium\n\n"
     "  * Built from the source tree, whose history lists the changes.\n\n"
     " -- ${CPACK_PACKAGE_CONTACT}  ${date}\n")
run(gzip -9n ${doc}/changelog ${share}/man/man1/dbweir.1)
file(RENAME ${share}/zsh/site-functions ${share}/zsh/vendor-completions)
run(chmod -R u=rwX,go=rX ${CPACK_TEMPORARY_DIRECTORY})
