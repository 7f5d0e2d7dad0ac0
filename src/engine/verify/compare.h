/*
 * Matches the rows of two scans by key, or as a multiset if the table has none. The scans need not
 * be in the same order: a row waits until its partner comes, in memory and then in a temporary
 * file.
 */
#pragma once

#include "engine/apply/binding.h"
#include "store/spill.h"

enum side {
    SIDE_SOURCE,
    SIDE_TARGET,
};

/* A target's table, and what the stage makes of the source's. */
struct pair_of_tables {
    const struct table *staged;
    struct binding *binding;
};

/* A row in the target's types; for one of the source, also as it came from the stage. */
struct held_row {
    const struct cell *held, *staged;
};

/* A key whose rows differ; or, without a key, a row of which one side has `copies` more. */
struct difference {
    struct held_row source;    /* Its members are NULL if the source has none, */
    const struct cell *target; /* and so is this. */
    uint64_t copies;
};

/* A value that no policy settles cannot be on the target, so it becomes a cell that equals none. */
struct held_row compare_hold(const struct binding *binding, const struct cell *staged,
                             struct arena *arena);
bool compare_differs_at(const struct table *table, const struct cell *a, const struct cell *b,
                        size_t column);
bool compare_rows_equal(const struct table *table, const struct cell *a, const struct cell *b);
/* Appends what rows are matched by: the identity, or else all of the row. */
void compare_pack_key(struct buf *out, const struct table *table, const struct cell *row);

void difference_store(struct buf *out, const struct pair_of_tables *tables,
                      const struct difference *difference);
struct difference difference_restore(struct cursor *cur, const struct pair_of_tables *tables,
                                     struct arena *arena);

static inline const struct cell *difference_row(const struct difference *difference)
{
    return difference->target ? difference->target : difference->source.held;
}

enum {
    COMPARISON_FAN = 64
};

/* Zero all but the first four. */
struct comparison {
    const struct pair_of_tables *tables;
    size_t memory_bytes;
    bool (*found)(void *context, const struct difference *difference, struct error *err);
    void *context;
    unsigned depth;
    struct map waiting;
    size_t waiting_bytes;
    struct buf key, packed;
    struct arena arena;
    struct spill spill;
    struct buf pieces[COMPARISON_FAN]; /* Where in the spill the rows of each share of keys are. */
};

/*
 * Takes the next row of each side; one that has ended has no `held`. Sets `taken` for each side
 * whose row it is done with, which is at least one.
 */
bool comparison_step(struct comparison *self, const struct held_row rows[2], bool taken[2],
                     struct error *err);
/* Reports the rows that found no partner. */
bool comparison_finish(struct comparison *self, struct error *err);
void comparison_free(struct comparison *self);
