/*
 * Before-images cannot tell a row that was never changed from one that was changed back, so two
 * sides can settle a run of conflicts differently. But they can only come to differ in a row for
 * which one has recorded a conflict. So the direction that leaves a table's home reads each such
 * row on both sides, waits until both directions have applied all that came before, and reads it
 * again. If neither side has moved, no change is on its way, and the home's row is made to stand.
 */
#pragma once

#include "engine/job.h"

/* Zeroed, it is ready. */
struct review {
    struct map suspects; /* By table and key. */
    char *ends[2];       /* Of the source's log and the target's, once they had been read. */
    unsigned target_version;
    int64_t due_ms;
};

/* Between a two-way job's transactions, with all up to `reached` applied. It never waits. */
bool review_step(struct review *review, struct job *job, const char *reached, struct error *err);
void review_free(struct review *review);
