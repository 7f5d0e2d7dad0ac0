/* The `row` that a script gets: a view of cells, whose values are converted as they are used. */
#pragma once

#include "model/table.h"

#include <lua.h>

struct row_view {
    const struct table *table;
    struct cell *cells;
    struct arena *arena;
    struct buf *scratch;
};

/* Each may raise an error. This pushes a new row, */
struct row_view *row_view_push(lua_State *lua, struct buf *scratch);
/* and this a Lua table from names to places, which the row needs as its user value. */
void row_view_push_places(lua_State *lua, const struct table *table);
