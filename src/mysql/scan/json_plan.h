/*
 * Spares the scan of a range the walk through each JSON document, where a sample shows that a few
 * paths will do: see value/json_paths.h. Rows for which they do not are put off, and read by their
 * keys after the others, in the same transaction. Only scan.c includes this.
 */
#pragma once

#include "mysql/server/conn.h"
#include "mysql/value/json_paths.h"
#include "store/spill.h"

/* A zeroed one has no paths, and nothing put off. */
struct json_plan {
    struct json_paths *paths; /* For each column, while the range itself is being read. */
    size_t column_count;
    bool has_transaction; /* Of its own making. */

    struct arena arena; /* For the keys that are not in a clause yet. */
    const struct cell **keys;
    size_t key_count;
    struct spill clauses; /* Pieces of size:4, then " WHERE " and some keys. */
    uint64_t next_clause;
    uint64_t rows_owed; /* Put off, and not yet read. */
};

/* On a connection that is ready to read the range, which may be NULL. */
bool json_plan_begin(struct json_plan *plan, struct conn *conn, struct json_scratch *scratch,
                     const struct table *table, const struct key_range *range, struct error *err);
/* NULL for a column whose documents are to be walked. */
static inline const struct json_paths *json_plan_paths(const struct json_plan *plan, size_t column)
{
    return plan->paths && !plan->paths[column].gave_up ? &plan->paths[column] : NULL;
}

/* Copies the row's key. */
bool json_plan_put_off(struct json_plan *plan, const struct conn *conn, const struct table *table,
                       const struct cell *row, struct error *err);
/* After the last row of a statement: drops the paths, and appends the next clause, if any. */
bool json_plan_next(struct json_plan *plan, const struct conn *conn, const struct table *table,
                    struct buf *clause, struct error *err);
/* Ends its transaction, and leaves it zeroed. Fails if rows are still owed. */
bool json_plan_end(struct json_plan *plan, struct conn *conn, struct error *err);
void json_plan_free(struct json_plan *plan);
