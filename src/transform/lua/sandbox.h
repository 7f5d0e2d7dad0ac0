/* A Lua state that can reach nothing outside itself, and whose time and memory are bounded. */
#pragma once

#include "base/error.h"

#include <lauxlib.h>

/* Zero all but the limits. It must not move. */
struct sandbox {
    unsigned time_limit_ms; /* Of processor time, for each call. */
    size_t memory_bytes;
    lua_State *lua;
    size_t used_bytes;
    int64_t deadline_us; /* 0 until the call has run for long enough to look at the clock. */
    long tick_ns;
    bool is_late;
};

/* The caller closes it even after a failure. */
bool sandbox_open(struct sandbox *sandbox, struct error *err);
void sandbox_close(struct sandbox *sandbox);

/* As lua_call, within the limits. A failure leaves no results. */
bool sandbox_call(struct sandbox *sandbox, int arguments, int results, struct error *err);
/* For a function that may itself run for long: raises an error once the time is up. */
void sandbox_check_time(lua_State *lua);

static inline struct sandbox *sandbox_of(lua_State *lua)
{
    return *(struct sandbox **)lua_getextraspace(lua);
}
