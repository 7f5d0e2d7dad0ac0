/* Tables, rows and errors in the public form of include/dbweir/change.h. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

#include <dbweir/change.h>

/* Zeroed, it is ready. What it gives lasts until the next view_table or view_change. */
struct viewer {
    struct map tables; /* By serial. */
    struct arena table_arena, row_arena;
    struct buf text;
    const dbweir_table *last;
};

void view_free(struct viewer *view);

const dbweir_table *view_table(struct viewer *view, const struct table *table);
dbweir_value *view_row(struct viewer *view, const struct table *table, const struct cell *row);
/* For any kind but CHANGE_COPIED. */
void view_change(struct viewer *view, const struct change *change, dbweir_change *out);

void view_put_error(const struct error *err, dbweir_error *out);
/* The reverse, for a plug-in that may have left the texts unfinished. Gives false. */
bool view_take_error(const dbweir_error *from, struct error *err);
