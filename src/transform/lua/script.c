#include "transform/lua/script.h"

#include "transform/lua/row.h"
#include "transform/lua/sandbox.h"
#include "transform/rules.h"

enum {
    MOST_CACHED_TABLES = 1000
};

/* What stays on the stack between rows. */
enum slot {
    SLOT_FUNCTION = 1,
    SLOT_ROW,
    SLOT_INFO,
    SLOT_COUNT = SLOT_INFO,
};

struct runner {
    struct sandbox sandbox; /* First, so that a Lua state leads here. */
    const struct script_source *source;
    struct row_view *view;
    struct buf scratch;
    struct arena names;
    uint64_t serial; /* Of the table that the row and the info are for. */
    size_t table_count;
};

static void push_function(lua_State *lua, const struct script_source *source)
{
    static const char mark[] = "\xef\xbb\xbf";
    size_t skipped = strncmp(source->text, mark, strlen(mark)) == 0 ? strlen(mark) : 0, len;
    lua_pushstring(lua, source->is_body ? "local row, info = ...; " : "");
    lua_pushlstring(lua, source->text + skipped, source->len - skipped);
    lua_concat(lua, 2);
    const char *text = lua_tolstring(lua, -1, &len);
    if (luaL_loadbufferx(lua, text, len, lua_pushfstring(lua, "@%s", source->name), "t") != LUA_OK)
        lua_error(lua);
    if (source->is_body)
        return;
    lua_call(lua, 0, 1);
    if (!lua_isfunction(lua, -1) && lua_getglobal(lua, "transform") != LUA_TFUNCTION)
        luaL_error(lua, "%s has no function transform(row, info)", source->name);
}

static int load(lua_State *lua)
{
    struct runner *runner = (struct runner *)sandbox_of(lua);
    push_function(lua, runner->source);
    runner->view = row_view_push(lua, &runner->scratch);
    lua_pushnil(lua);
    return SLOT_COUNT;
}

static void close_runner(void *self)
{
    struct runner *runner = self;
    sandbox_close(&runner->sandbox);
    buf_free(&runner->scratch);
    arena_free(&runner->names);
    free(runner);
}

static void *open_runner(void *context, struct error *err)
{
    const struct script_source *source = context;
    struct runner *runner = mem_alloc(1, sizeof *runner);
    *runner = (struct runner){{source->time_limit_ms, source->memory_bytes}, source};
    if (sandbox_open(&runner->sandbox, err)) {
        lua_pushcfunction(runner->sandbox.lua, load);
        if (sandbox_call(&runner->sandbox, 0, SLOT_COUNT, err))
            return runner;
    }
    close_runner(runner);
    return NULL;
}

/* The script has its own table of columns, so that it cannot mislead the row. */
static void push_info(lua_State *lua, struct runner *runner)
{
    const struct table *table = runner->view->table;
    lua_createtable(lua, 0, 3);
    lua_pushstring(lua, table->db);
    lua_setfield(lua, -2, "db");
    arena_reset(&runner->names);
    lua_pushstring(lua, rules_real_name(table->name, &runner->names));
    lua_setfield(lua, -2, "table");
    row_view_push_places(lua, table);
    lua_setfield(lua, -2, "columns");
}

/* Gives the info and the places of the view's table, which the registry keeps by its serial. */
static int describe_table(lua_State *lua)
{
    struct runner *runner = (struct runner *)sandbox_of(lua);
    lua_Integer key = 2 * (lua_Integer)runner->view->table->serial;
    if (runner->table_count > MOST_CACHED_TABLES) {
        runner->table_count = 0;
        lua_pushnil(lua);
        lua_setfield(lua, LUA_REGISTRYINDEX, "tables");
    }
    luaL_getsubtable(lua, LUA_REGISTRYINDEX, "tables");
    if (lua_rawgeti(lua, 1, key) == LUA_TNIL) {
        runner->table_count++;
        row_view_push_places(lua, runner->view->table);
        lua_rawseti(lua, 1, key + 1);
        push_info(lua, runner);
        lua_rawseti(lua, 1, key);
    }
    lua_rawgeti(lua, 1, key);
    lua_rawgeti(lua, 1, key + 1);
    return 2;
}

static bool turn_to_table(struct runner *runner, struct error *err)
{
    lua_State *lua = runner->sandbox.lua;
    lua_pushcfunction(lua, describe_table);
    if (!sandbox_call(&runner->sandbox, 0, 2, err))
        return false;
    lua_setiuservalue(lua, SLOT_ROW, 1);
    lua_replace(lua, SLOT_INFO);
    runner->serial = runner->view->table->serial;
    return true;
}

static bool run(void *self, const struct table *table, struct cell *row, struct arena *arena,
                bool *keeps, struct error *err)
{
    struct runner *runner = self;
    lua_State *lua = runner->sandbox.lua;
    *runner->view = (struct row_view){table, row, arena, &runner->scratch};
    if (table->serial != runner->serial && !turn_to_table(runner, err))
        return false;
    for (int slot = 1; slot <= SLOT_COUNT; slot++)
        lua_pushvalue(lua, slot);
    if (!sandbox_call(&runner->sandbox, 2, LUA_MULTRET, err))
        return false;
    int kind = lua_type(lua, SLOT_COUNT + 1);
    *keeps = kind == LUA_TNONE || lua_toboolean(lua, SLOT_COUNT + 1);
    lua_settop(lua, SLOT_COUNT);
    /* Its columns would be taken for the new row, and silently ignored. */
    if (kind != LUA_TTABLE)
        return true;
    error_format(err, ERROR_CONFIG, "%s returned a table", runner->source->name);
    return error_hint(err, "assign to the columns of `row`; return false to drop it");
}

static void release(void *context)
{
    struct script_source *source = context;
    free((char *)source->name);
    free((char *)source->text);
    free(source);
}

/* A script reaches a column by its name, by an index, or by going through them all. */
static bool may_use(void *context, const char *column)
{
    const struct script_source *source = context;
    return strlen(source->text) < source->len || strcasestr(source->text, column) ||
           strchr(source->text, '[') || strstr(source->text, "pairs");
}

const struct row_hook script_hook = {"lua", open_runner, run, close_runner, release, may_use};

void *script_new(const struct script_source *source, struct error *err)
{
    struct script_source *copy = mem_alloc(1, sizeof *copy);
    *copy = *source;
    copy->name = mem_strdup(source->name);
    copy->text = memcpy(mem_alloc(source->len + 1, 1), source->text, source->len);
    void *runner = open_runner(copy, err);
    if (runner) {
        close_runner(runner);
        return copy;
    }
    err->kind = ERROR_USAGE;
    release(copy);
    return NULL;
}
