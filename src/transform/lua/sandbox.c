/*
 * Time is checked between instructions, at calls and at large allocations. The few library
 * functions that could run for ever without any of those are guarded, or left out.
 */
#include "transform/lua/sandbox.h"

#include "base/clock.h"
#include "base/log.h"
#include "transform/lua/rehearsal.h"

#include <lualib.h>
#include <time.h>

#define LARGE_BYTES (64 * KIB)

enum {
    INSTRUCTIONS_PER_CHECK = 50, /* One may compare two huge strings. */
    BYTES_PER_ITEM = 16,         /* Of an array. */
};

static bool is_late(struct sandbox *sandbox)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    int64_t now_us = now.tv_sec * (int64_t)US_PER_SECOND + now.tv_nsec / 1000;
    if (!sandbox->deadline_us)
        sandbox->deadline_us = now_us + sandbox->time_limit_ms * (int64_t)1000;
    return sandbox->is_late |= now_us > sandbox->deadline_us;
}

/* The thread's clock costs a system call, so it is read only when a cheap one has ticked. */
static void on_step(lua_State *lua, lua_Debug *place)
{
    (void)place;
    struct sandbox *sandbox = sandbox_of(lua);
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
    if (now.tv_nsec == sandbox->tick_ns && !sandbox->is_late)
        return;
    sandbox->tick_ns = now.tv_nsec;
    sandbox_check_time(lua);
}

/* From then on every instruction fails, so that pcall cannot carry on. */
void sandbox_check_time(lua_State *lua)
{
    if (!is_late(sandbox_of(lua)))
        return;
    lua_sethook(lua, on_step, LUA_MASKCOUNT | LUA_MASKCALL, 1);
    luaL_error(lua, "out of time");
}

static void *allocate(void *self, void *block, size_t old_size, size_t size)
{
    struct sandbox *sandbox = self;
    old_size = block ? old_size : 0;
    if (size > old_size && (size - old_size > sandbox->memory_bytes - sandbox->used_bytes ||
                            (size >= LARGE_BYTES && is_late(sandbox))))
        return NULL;
    sandbox->used_bytes += size - old_size;
    if (size)
        return mem_resize(block, size, 1);
    free(block);
    return NULL;
}

/* Each guard has the library's own function as its first upvalue. */
static int call_original(lua_State *lua)
{
    return lua_tocfunction(lua, lua_upvalueindex(1))(lua);
}

static int guard_repeat(lua_State *lua)
{
    if (*luaL_checkstring(lua, 1) || lua_rawlen(lua, 1) || *luaL_optstring(lua, 3, "") ||
        lua_rawlen(lua, 3))
        return call_original(lua);
    lua_pushliteral(lua, "");
    return 1;
}

/* A few far-flung keys can give a table any length. */
static int guard_shift(lua_State *lua)
{
    luaL_checktype(lua, 1, LUA_TTABLE);
    luaL_argcheck(lua, lua_rawlen(lua, 1) <= sandbox_of(lua)->memory_bytes / BYTES_PER_ITEM, 1,
                  "not a sequence");
    return call_original(lua);
}

/* The comparison is always a Lua function, so that its instructions are counted. */
static int guard_sort(lua_State *lua)
{
    lua_settop(lua, 2);
    luaL_loadstring(lua, "local f = ...; return function(a, b) "
                         "if f then return f(a, b) end return a < b end");
    lua_insert(lua, 2);
    lua_call(lua, 1, 1);
    return guard_shift(lua);
}

static int guard_find(lua_State *lua)
{
    rehearse(lua, luaL_optinteger(lua, 3, 1), lua_toboolean(lua, 4) ? SEARCH_PLAIN : SEARCH_FIND);
    return call_original(lua);
}

static int guard_match(lua_State *lua)
{
    rehearse(lua, luaL_optinteger(lua, 3, 1), SEARCH_MATCH);
    return call_original(lua);
}

static int guard_gmatch(lua_State *lua)
{
    rehearse(lua, luaL_optinteger(lua, 3, 1), SEARCH_GMATCH);
    return call_original(lua);
}

static int guard_gsub(lua_State *lua)
{
    rehearse(lua, 1, SEARCH_GSUB);
    return call_original(lua);
}

static int print(lua_State *lua)
{
    int count = lua_gettop(lua);
    lua_pushliteral(lua, "script:");
    for (int i = 1; i <= count; i++) {
        lua_pushliteral(lua, " ");
        luaL_tolstring(lua, i, NULL);
        lua_concat(lua, 3);
    }
    log_info("%.1000s", lua_tostring(lua, -1));
    return 0;
}

/* Finalizers and error handlers run without hooks, hence no setmetatable and no xpcall. */
static const struct replacement {
    const char *library, *name;
    lua_CFunction function; /* NULL takes it away. */
} replacements[] = {
    {LUA_GNAME, "collectgarbage"},
    {LUA_GNAME, "dofile"},
    {LUA_GNAME, "getmetatable"},
    {LUA_GNAME, "load"},
    {LUA_GNAME, "loadfile"},
    {LUA_GNAME, "print", print},
    {LUA_GNAME, "setmetatable"},
    {LUA_GNAME, "warn"},
    {LUA_GNAME, "xpcall"},
    {LUA_MATHLIBNAME, "random"},
    {LUA_MATHLIBNAME, "randomseed"},
    {LUA_STRLIBNAME, "dump"},
    {LUA_STRLIBNAME, "find", guard_find},
    {LUA_STRLIBNAME, "gmatch", guard_gmatch},
    {LUA_STRLIBNAME, "gsub", guard_gsub},
    {LUA_STRLIBNAME, "match", guard_match},
    {LUA_STRLIBNAME, "rep", guard_repeat},
    {LUA_TABLIBNAME, "insert", guard_shift},
    {LUA_TABLIBNAME, "move"},
    {LUA_TABLIBNAME, "remove", guard_shift},
    {LUA_TABLIBNAME, "sort", guard_sort},
};

static int open_libraries(lua_State *lua)
{
    static const luaL_Reg libraries[] = {
        {LUA_GNAME, luaopen_base},        {LUA_MATHLIBNAME, luaopen_math},
        {LUA_STRLIBNAME, luaopen_string}, {LUA_TABLIBNAME, luaopen_table},
        {LUA_UTF8LIBNAME, luaopen_utf8},
    };
    for (size_t i = 0; i < COUNT_OF(libraries); i++)
        luaL_requiref(lua, libraries[i].name, libraries[i].func, true);
    for (const struct replacement *own = replacements; own < replacements + COUNT_OF(replacements);
         own++) {
        lua_settop(lua, 0);
        lua_getglobal(lua, own->library);
        if (own->function) {
            lua_getfield(lua, 1, own->name);
            lua_pushcclosure(lua, own->function, 1);
        } else {
            lua_pushnil(lua);
        }
        lua_setfield(lua, 1, own->name);
    }
    return 0;
}

bool sandbox_open(struct sandbox *sandbox, struct error *err)
{
    lua_State *lua = sandbox->lua = lua_newstate(allocate, sandbox);
    if (!lua)
        return error_set(err, ERROR_CONFIG, "--lua-memory is too small");
    *(struct sandbox **)lua_getextraspace(lua) = sandbox;
    lua_sethook(lua, on_step, LUA_MASKCOUNT | LUA_MASKCALL, INSTRUCTIONS_PER_CHECK);
    lua_pushcfunction(lua, open_libraries);
    return sandbox_call(sandbox, 0, 0, err);
}

void sandbox_close(struct sandbox *sandbox)
{
    if (sandbox->lua)
        lua_close(sandbox->lua);
}

bool sandbox_call(struct sandbox *sandbox, int arguments, int results, struct error *err)
{
    lua_State *lua = sandbox->lua;
    int top = lua_gettop(lua) - arguments - 1;
    sandbox->deadline_us = 0;
    int status = lua_pcall(lua, arguments, results, 0);
    if (status == LUA_OK && !sandbox->is_late)
        return true;
    if (sandbox->is_late) {
        error_format(err, ERROR_CONFIG, "the script passed its time limit of %u ms",
                     sandbox->time_limit_ms);
        error_advise(err, "correct it, or raise --lua-time-limit");
    } else if (status == LUA_ERRMEM) {
        error_format(err, ERROR_CONFIG, "the script passed its memory limit of %zu MiB",
                     sandbox->memory_bytes / MIB);
        error_advise(err, "correct it, or raise --lua-memory");
    } else {
        error_format(err, ERROR_CONFIG, "%s",
                     lua_type(lua, -1) == LUA_TSTRING
                         ? lua_tostring(lua, -1)
                         : "the script raised an error that is no text");
        error_advise(err, "correct the script, and run the same command again");
    }
    lua_settop(lua, top);
    return false;
}
