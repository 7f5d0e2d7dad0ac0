/*
 * What the redo needs to be known of a table besides its columns. It is kept in the table's
 * `storage`, as base/lines.h writes them:
 *
 *     stored NAME     one for each stored column in order, since "COL 3" is the third of them
 *     unused          one that has been set unused, and goes with the next column that is dropped
 *     hidden          one of Oracle's own
 *     virtual NAME    a column that is computed, and that the table does not list
 *     object N        the table's id, or a partition's
 *     defers-key      a key is deferrable
 *     known-from SCN  the definition was read then, and need not fit earlier redo,
 *     changed-at S    unless that is later than this reading of the server's clock
 */
#pragma once

#include "model/table.h"

#define STORAGE_NEVER_KNOWN UINT64_MAX

enum place_kind {
    PLACE_STORED,
    PLACE_UNUSED,
    PLACE_HIDDEN,
    PLACE_VIRTUAL, /* It takes no number. */
};

struct storage_place {
    enum place_kind kind;
    const char *name;
};

/* Its arrays are built with ARENA_PUSH. */
struct storage {
    struct storage_place *places;
    size_t place_count;
    uint64_t *objects;
    size_t object_count;
    uint64_t known_from;
    uint32_t changed_s;
    bool defers_key;
};

struct storage storage_read(const struct table *table, struct arena *arena);
void storage_write(const struct storage *storage, struct table *table);
/* NULL if no stored or virtual column has that name. */
struct storage_place *storage_find(const struct storage *storage, const char *name);

/*
 * Gives `table` the hidden columns that a later version has among the same stored ones. If that is
 * NULL or does not have them all in order, the numbers of the columns cease to be trusted.
 */
void storage_adopt_hidden(struct table *table, const struct table *later);

/* Unlike table_find_column, letter case counts. */
int oracle_find_column(const struct table *table, const char *name);
