#include "transform/sieve.h"

void sieve_run(struct sieve *sieve, struct batch *batch)
{
    struct change *changes = batch->changes;
    size_t count = batch->change_count;
    batch->changes = NULL;
    batch->change_count = 0;
    for (size_t i = 0; i < count; i++) {
        const struct change *change = &changes[i];
        if (change->kind == CHANGE_BEGIN || (change->kind == CHANGE_COMMIT && sieve->owes_begin)) {
            sieve->owes_begin = change->kind == CHANGE_BEGIN;
            continue;
        }
        if (change_is_row(change) && !sieve->keeps(sieve->context, change))
            continue;
        if (sieve->owes_begin)
            batch_add(batch, CHANGE_BEGIN, change->txn);
        sieve->owes_begin = false;
        *batch_add(batch, change->kind, change->txn) = *change;
    }
    free(changes);
}
