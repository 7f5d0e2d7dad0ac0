/* How the names in SQL_REDO lead to the columns of one version of a table. */
#pragma once

#include "base/map.h"
#include "oracle/value/storage.h"

enum {
    LAYOUT_UNKNOWN = -1,
    LAYOUT_IGNORED = -2, /* A virtual, unused or hidden column. */
};

struct redo_layout {
    const struct table *table; /* A reference. */
    struct arena arena;
    struct storage storage;
    size_t *name_lens;
    struct map names; /* Values point into `numbers`. */
    int *numbers;     /* What "COL n" stands for, from n = 1. */
    size_t number_count;
    bool has_lobs; /* Or anything else that comes in pieces. */
};

struct redo_layout *redo_layout_new(const struct table *table);
void redo_layout_free(struct redo_layout *layout); /* Accepts NULL. */

int redo_layout_find(const struct redo_layout *layout, const char *name, size_t len);
/*
 * LogMiner names columns as they are called today, unless their number or types have changed. This
 * adds the names that `today` has in the same places.
 */
void redo_layout_add_later_names(struct redo_layout *layout, const struct table *today);
