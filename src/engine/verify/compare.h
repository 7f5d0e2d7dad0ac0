/*
 * Matches the rows of two scans by key, or as a multiset if the table has none. The scans need not
 * be in the same order: a row waits in memory until its partner comes. Free of I/O.
 */
#pragma once

#include "base/buf.h"
#include "base/map.h"
#include "model/cell.h"
#include "model/table.h"

enum side {
    SIDE_SOURCE,
    SIDE_TARGET,
};

enum {
    TALLY_EXAMPLES = 10
};

struct tally {
    uint64_t rows; /* Of the source. */
    uint64_t missing, extra, changed;
    char *examples[TALLY_EXAMPLES]; /* The first differences, in words. */
    size_t example_count;
};

void tally_clear(struct tally *tally);

/* Zero all but `table` and `tally`. Both sides have the columns of `table`, in its order. */
struct comparison {
    const struct table *table;
    struct tally *tally;
    /* With more than one part, only rows whose key hashes to `part` are looked at. */
    uint64_t part, part_count;
    struct map waiting;
    size_t waiting_count, waiting_bytes;
    struct buf packed;
    struct cell *cells;
};

/*
 * Takes the next row of each side, or NULL for a side that has ended. Sets `taken` for each side
 * whose row it is done with, which is at least one.
 */
void comparison_step(struct comparison *self, const struct cell *const rows[2], bool taken[2]);
/* Counts the rows that found no partner. */
void comparison_finish(struct comparison *self);
void comparison_free(struct comparison *self);
