/*
 * What to do with a change that does not find the target as the source was. Each case is recorded
 * in the target's table of conflicts, with both rows, in the transaction that settles it.
 */
#pragma once

#include "engine/job.h"

/* Zero all but the first four. */
struct settlement {
    const struct job *job;
    struct writer *writer;
    const struct table *table; /* The binding's. */
    bool cascades;             /* The change acts on other rows. */
    struct change changes[2];  /* What to write, in order. */
    size_t change_count;
    struct batch *found; /* Holds the rows that were read or made up. */
};

void settlement_free(struct settlement *settlement);

/* Fills `changes` for a change that has been fitted. With no policy, that is the change itself. */
bool conflict_settle(struct settlement *self, const struct change *change, struct error *err);

/* In the job's open transaction, makes the target's row `current` be `wanted`. One may be NULL. */
bool conflict_repair(struct job *job, const struct table *table, const struct cell *wanted,
                     const struct cell *current, struct error *err);

struct name conflict_table(const struct job *job);
/* Makes the table of conflicts, if the job may need it. Not inside a transaction. */
bool conflict_prepare(struct job *job, struct error *err);
