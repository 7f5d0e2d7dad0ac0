/* How the rows of one version of a source table go into a table of the target. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct binding {
    /* The target's table and keys, but with the source's columns in the source's order. */
    const struct table *table;
    bool merges;           /* Changes to one row may be collapsed, and rows reordered. */
    bool delete_cascades;  /* Deleting a row can change other rows. */
    bool *update_cascades; /* For each column: so can changing it. */
    bool *unique;          /* For each column: changing it can change a unique key. */
};

/*
 * `source` has already passed the stage. Fails, saying why, if `target` could not hold its rows
 * exactly. `children` are the target's tables that have foreign keys with actions.
 */
struct binding *binding_new(const struct table *source, const struct table *target,
                            const struct table *const *children, size_t child_count,
                            struct error *err);
void binding_free(struct binding *binding); /* Accepts NULL. */

/* Whether the source's foreign keys acted on other rows for this change, which its log omits. */
bool binding_cascades(const struct binding *binding, const struct change *change);

static inline bool foreign_key_acts(const struct foreign_key *key)
{
    return key->on_delete != FK_RESTRICT || key->on_update != FK_RESTRICT;
}

/* Fails unless the foreign keys of both tables have the same actions. */
bool binding_check_actions(const struct table *source, const struct table *target,
                           struct error *err);
