/*
 * Sends statements to a target, many to a round trip, and holds each to the outcome that proves it
 * right: as many rows as it should match, and no warning that means another value was stored.
 */
#pragma once

#include "driver/driver.h"

/* Zero all but `driver` and `conn`. */
struct writer {
    const struct driver *driver;
    void *conn;
    struct buf sql;
    struct demand *demands;
    size_t count;
    bool foreign_keys;
};

void writer_free(struct writer *writer);

/*
 * Starts a statement, which the caller appends to the result. In `format`, %s is SQL, %u a
 * uint64_t, %t a struct name, %q a string or NULL, and %b a pointer to a struct buf of bytes, or
 * NULL.
 */
struct buf *writer_add(struct writer *writer, const char *format, ...);
/* The last statement must match one row; otherwise another process owns the job. */
void writer_demand_ownership(struct writer *writer);

/* Each of these may send what has been gathered. A wrong outcome is ERROR_DRIFT. */
bool writer_add_bulk(struct writer *writer, const struct bulk *bulk, struct error *err);
/* For deletes of rows that need not be there. */
bool writer_add_tolerant(struct writer *writer, const struct bulk *bulk, struct error *err);
bool writer_add_change(struct writer *writer, const struct table *table,
                       const struct change *change, struct error *err);
bool writer_flush_if_full(struct writer *writer, struct error *err);
/* Sends only if some outcome is still to be judged, as it must be before a COMMIT. */
bool writer_flush_demands(struct writer *writer, struct error *err);
bool writer_flush(struct writer *writer, struct error *err);

/* Sends one change alone, and tells exactly what is wrong if it does not do what it should. */
bool writer_run_change(struct writer *writer, const struct table *table,
                       const struct change *change, struct error *err);
/* Tells whether the table has a row with the key of `row`, locking it and changing nothing. */
bool writer_find_row(struct writer *writer, const struct table *table, const struct cell *row,
                     bool *found, struct error *err);
/* Sends the last statement, which must be the only one, and gives its rows. */
bool writer_query(struct writer *writer, struct result *result, struct error *err);

void writer_set_foreign_keys(struct writer *writer, bool on);
/* Drops what has not been sent, and puts the connection back into its usual state. */
void writer_reset(struct writer *writer);
