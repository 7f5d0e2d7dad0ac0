/* How the rows of one version of a source table go into a table of the target. */
#pragma once

#include "base/error.h"
#include "model/batch.h"
#include "transform/fit.h"

struct binding {
    struct name source; /* As the source calls the table. */
    /* For each column; one with no `from` needs none. NULL if no column does. */
    struct fit *fits;
    bool *doubtful; /* For each column: an old row's value may not be what was written. */

    /* The target's table and keys, but with the source's columns in the source's order. */
    const struct table *table;
    bool merges;           /* Changes to one row may be collapsed, and rows reordered. */
    bool delete_cascades;  /* Deleting a row can change other rows. */
    bool *update_cascades; /* For each column: so can changing it. */
    bool *referred;        /* For each column: a cascade finds the children by it. */
    bool *unique;          /* For each column: changing it can change a unique key. */
};

/* All may be left zero. */
struct binding_rules {
    struct name source;
    const struct lossy *lossy;
    const char *(*column_name)(const char *name, struct arena *arena);
    const struct table *const *children; /* The tables that have foreign keys with actions. */
    size_t child_count;
};

/* `source` has passed the stage, and is borrowed. Fails, saying why, if `target` cannot hold its
 * rows. */
struct binding *binding_new(const struct table *source, const struct table *target,
                            const struct binding_rules *rules, struct error *err);
void binding_free(struct binding *binding); /* Accepts NULL. */

/*
 * The row as the target holds it, for a binding with `fits`. If that alters any value, `*losses`
 * gets the result of fit_value for each column.
 */
const struct cell *binding_fit(const struct binding *binding, const struct cell *row, bool is_old,
                               struct arena *arena, const uint8_t **losses);
/* Whether no policy settles that loss. */
bool binding_stops_at(const struct binding *binding, size_t column, enum loss kind);

/* Whether the source's foreign keys acted on other rows for this change, which its log omits. */
bool binding_cascades(const struct binding *binding, const struct change *change);
/* The same for a change that has not been fitted, if children refer to that column. */
bool binding_cascades_by(const struct binding *binding, const struct change *change, size_t column);

static inline bool foreign_key_acts(const struct foreign_key *key)
{
    return key->on_delete != FK_RESTRICT || key->on_update != FK_RESTRICT;
}

static inline bool table_takes_cascades(const struct table *table)
{
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        if (foreign_key_acts(&table->foreign_keys[i]))
            return true;
    }
    return false;
}

static inline bool table_has_other_unique_key(const struct table *table)
{
    for (size_t i = 0; i < table->index_count; i++) {
        if (table->indexes[i].kind <= INDEX_UNIQUE && &table->indexes[i] != table->identity)
            return true;
    }
    return false;
}

/* Fails unless the foreign keys of both tables have the same actions. */
bool binding_check_actions(const struct table *source, const struct table *target,
                           struct error *err);
