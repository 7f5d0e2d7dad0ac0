/*
 * Nothing can interrupt Lua's pattern matcher, which may take exponential time. So a search that
 * could be long is first walked through here, under the sandbox's clock.
 */
#pragma once

#include <lua.h>

enum search {
    SEARCH_PLAIN,
    SEARCH_FIND,
    SEARCH_MATCH,
    SEARCH_GMATCH,
    SEARCH_GSUB,
};

/* The text and the pattern are the first two arguments. Raises an error if time runs out. */
void rehearse(lua_State *lua, lua_Integer start, enum search search);
