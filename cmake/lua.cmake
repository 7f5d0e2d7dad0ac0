# What transforms need: OpenSSL for keyed hashes and, unless it is switched off, Lua for scripts.
option(DBWEIR_LUA "Run Lua scripts on rows" ON)

pkg_check_modules(CRYPTO REQUIRED IMPORTED_TARGET libcrypto)
target_link_libraries(dbweir_core PUBLIC PkgConfig::CRYPTO)

if(DBWEIR_LUA)
  pkg_search_module(LUA IMPORTED_TARGET lua5.4 lua-5.4 lua>=5.4)
  if(NOT LUA_FOUND)
    message(FATAL_ERROR "Lua 5.4 is missing. Run `make setup`, or configure with -DDBWEIR_LUA=OFF.")
  endif()
  target_link_libraries(dbweir_core PUBLIC PkgConfig::LUA)
  set_property(SOURCE src/job/transform_request.c APPEND PROPERTY COMPILE_DEFINITIONS DBWEIR_LUA)
else()
  list(FILTER core_sources EXCLUDE REGEX "/src/transform/lua/")
endif()
