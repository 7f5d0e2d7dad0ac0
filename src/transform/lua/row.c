#include "transform/lua/row.h"

#include "base/number.h"
#include "transform/cell_text.h"

#include <lauxlib.h>
#include <math.h>

static bool is_integer(const struct type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_UINT || type->kind == TYPE_BIT ||
           type->kind == TYPE_YEAR;
}

/* The column whose name is the second argument. Only metamethods come here, so the first is a row.
 */
static size_t find_column(lua_State *lua, const struct row_view *view)
{
    lua_getiuservalue(lua, 1, 1);
    lua_pushvalue(lua, 2);
    int at = lua_rawget(lua, -2) == LUA_TNUMBER ? (int)lua_tointeger(lua, -1) - 1
             : lua_type(lua, 2) == LUA_TSTRING
                 ? table_find_column(view->table, lua_tostring(lua, 2))
                 : -1;
    if (at < 0)
        luaL_error(lua, "the table has no column %s", luaL_tolstring(lua, 2, NULL));
    return (size_t)at;
}

static void push_value(lua_State *lua, const struct row_view *view, size_t at)
{
    const struct column *column = &view->table->columns[at];
    const struct type *type = &column->type;
    const struct cell *cell = &view->cells[at];
    if (cell->state == CELL_NULL) {
        lua_pushnil(lua);
    } else if (cell->state != CELL_VALUE) {
        luaL_error(lua, "the log lacks the value of %s; set binlog_row_image=FULL on the source",
                   column->name);
    } else if (is_integer(type) && (type->kind == TYPE_INT || cell->i >= 0)) {
        lua_pushinteger(lua, cell->i);
    } else if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE) {
        lua_pushnumber(lua, cell->d);
    } else {
        size_t len;
        const char *text = cell_text(type, cell, view->scratch, &len);
        lua_pushlstring(lua, text, len);
    }
}

static int get(lua_State *lua)
{
    const struct row_view *view = lua_touserdata(lua, 1);
    push_value(lua, view, find_column(lua, view));
    return 1;
}

/* The third argument. */
static bool read_value(lua_State *lua, const struct row_view *view, const struct type *type,
                       struct cell *cell)
{
    int kind = lua_type(lua, 3), is_whole = kind == LUA_TBOOLEAN;
    lua_Integer whole =
        kind == LUA_TNUMBER ? lua_tointegerx(lua, 3, &is_whole) : lua_toboolean(lua, 3);
    if (is_whole && is_integer(type)) {
        *cell = (struct cell){.i = whole};
        return (whole >= 0 || type->kind == TYPE_INT) && cell_is_in_range(type, cell);
    }
    char digits[NUMBER_MAX_LEN];
    const char *text = digits;
    size_t len;
    if (kind == LUA_TSTRING)
        text = lua_tolstring(lua, 3, &len);
    else if (is_whole &&
             (type->kind == TYPE_DECIMAL || kind != LUA_TNUMBER || lua_isinteger(lua, 3)))
        len = (size_t)(number_put_i64(digits, whole) - digits);
    else if (kind == LUA_TNUMBER && isfinite(lua_tonumber(lua, 3)))
        len = (size_t)(number_put_double(digits, lua_tonumber(lua, 3)) - digits);
    else
        return false;
    return cell_from_text(type, text, len, view->arena, cell);
}

static int set(lua_State *lua)
{
    const struct row_view *view = lua_touserdata(lua, 1);
    size_t at = find_column(lua, view);
    const struct column *column = &view->table->columns[at];
    struct cell cell = {.state = CELL_NULL};
    if (lua_isnil(lua, 3) && !column->nullable)
        return luaL_error(lua, "%s is NOT NULL, and cannot be set to nil", column->name);
    if (!lua_isnil(lua, 3) && !read_value(lua, view, &column->type, &cell)) {
        view->scratch->len = 0;
        type_describe(&column->type, view->scratch);
        return luaL_error(lua, "%s is %s, which cannot hold that %s exactly", column->name,
                          buf_text(view->scratch), luaL_typename(lua, 3));
    }
    view->cells[at] = cell;
    return 0;
}

/* Its upvalues are the row, and how many columns it has given. */
static int next_column(lua_State *lua)
{
    const struct row_view *view = lua_touserdata(lua, lua_upvalueindex(1));
    lua_Integer at = lua_tointeger(lua, lua_upvalueindex(2));
    if ((size_t)at >= view->table->column_count)
        return 0;
    lua_pushinteger(lua, at + 1);
    lua_replace(lua, lua_upvalueindex(2));
    lua_pushstring(lua, view->table->columns[at].name);
    push_value(lua, view, (size_t)at);
    return 2;
}

static int pairs(lua_State *lua)
{
    lua_settop(lua, 1);
    lua_pushinteger(lua, 0);
    lua_pushcclosure(lua, next_column, 2);
    return 1;
}

struct row_view *row_view_push(lua_State *lua, struct buf *scratch)
{
    static const luaL_Reg methods[] = {
        {"__index", get}, {"__newindex", set}, {"__pairs", pairs}, {0}};
    struct row_view *view = lua_newuserdatauv(lua, sizeof *view, 1);
    *view = (struct row_view){.scratch = scratch};
    luaL_newmetatable(lua, "row");
    luaL_setfuncs(lua, methods, 0);
    lua_setmetatable(lua, -2);
    return view;
}

void row_view_push_places(lua_State *lua, const struct table *table)
{
    lua_createtable(lua, 0, (int)table->column_count);
    for (size_t i = 0; i < table->column_count; i++) {
        lua_pushinteger(lua, (lua_Integer)i + 1);
        lua_setfield(lua, -2, table->columns[i].name);
    }
}
