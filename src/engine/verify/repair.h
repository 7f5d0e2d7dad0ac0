/*
 * Puts rows of the target right, or writes the statements that would. All deletes come first, so
 * that a unique value is free before another row takes it.
 */
#pragma once

#include "engine/apply/altered.h"
#include "engine/verify/settle.h"

/* Zero all but the first three. */
struct repair {
    struct job *job;
    int script_fd; /* Negative to write to the target. */
    const char *script_path;
    /* Where foreign keys cannot be suspended: the tables that have been seen at their two ends, */
    struct map parents, children;
    bool may_have_cascaded; /* and whether a parent's row has been deleted or updated. */
    struct buf script;
    struct altered altered;
    int pass;
    bool is_begun;
};

/* For suspects that need no settling. Adds to the job's transaction, which the caller commits. */
bool repair_survey(struct repair *repair, struct survey *survey, struct error *err);
/*
 * For settle_all. Holds the running job between two of its transactions, takes the source's rows
 * to exactly there, and commits them as a transaction of the job's, so that none can be stale.
 */
bool repair_docket(void *repair, struct docket *docket, struct error *err);
/* Ends the script, if there is one and `ok`, and frees the rest. */
bool repair_close(struct repair *repair, bool ok, struct error *err);
