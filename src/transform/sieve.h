/* Drops rows from a stream of batches, and with them each transaction that is left empty. */
#pragma once

#include "model/batch.h"

/* Zero all but the first two. */
struct sieve {
    bool (*keeps)(void *context, const struct change *row); /* NULL: those that have a table. */
    void *context;
    bool owes_begin; /* Nothing of the open transaction has passed yet. */
};

/* Rewrites a batch that has not been handed on. */
void sieve_run(struct sieve *sieve, struct batch *batch);
