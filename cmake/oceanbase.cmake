# The oblogmsg library, which also builds on its own, and what the LogProxy protocol needs.
set(INSTALL_OBLOGMSG OFF)
add_subdirectory(logmsg EXCLUDE_FROM_ALL)
pkg_check_modules(LOGPROXY IMPORTED_TARGET liblz4 openssl)
if(NOT LOGPROXY_FOUND)
  message(FATAL_ERROR "LZ4 or OpenSSL is missing. Run `make setup` to install them.")
endif()
target_link_libraries(dbweir_core PUBLIC oceanbase::oblogmsg_static PkgConfig::LOGPROXY)

add_executable(logmsg_bench EXCLUDE_FROM_ALL bench/logmsg.c)
target_link_libraries(logmsg_bench PRIVATE oceanbase::oblogmsg_static)
target_link_options(logmsg_bench PRIVATE LINKER:--wrap=malloc,--wrap=calloc,--wrap=realloc)

if(DBWEIR_TESTS)
  foreach(name every_call write_record)
    add_executable(logmsg_${name} tests/logmsg/consumer/${name}.cpp)
    set_target_properties(logmsg_${name} PROPERTIES CXX_STANDARD 11)
    target_compile_options(logmsg_${name} PRIVATE -O0)
    target_link_libraries(logmsg_${name} PRIVATE oceanbase::oblogmsg_static)
  endforeach()
  add_test(NAME logmsg_every_call
           COMMAND logmsg_every_call ${PROJECT_SOURCE_DIR}/tests/logmsg/records/meta/collection.bin)
endif()
