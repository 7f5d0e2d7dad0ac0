/*
 * Applies a round of whole transactions on several connections. The conflict matrix divides a
 * wave of them, each part commits by itself with its row in the ledger, and the next wave begins
 * when all have.
 */
#pragma once

#include "engine/parallel/ledger.h"
#include "engine/parallel/matrix.h"

/* Zero all but `lead`, the applier of the job's own connection. */
struct crew {
    struct applier *lead;
    struct worker *workers;
    size_t worker_count;
    struct matrix matrix;
    struct unit_names names;
    struct ledger ledger;
};

void crew_free(struct crew *crew);

/*
 * Writes the rows of the batches that the ledger does not have. What is too little to divide, is
 * part of a larger transaction, or met a deadlock, is left in the job's open transaction.
 */
bool crew_write(struct crew *crew, struct batch *const *batches, size_t count, bool is_whole,
                struct error *err);
