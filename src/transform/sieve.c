#include "transform/sieve.h"

/* Only the BEGIN of an earlier batch needs room of its own. */
static void restore_begin(struct batch *batch)
{
    batch_add(batch, CHANGE_BEGIN, NULL);
    memmove(batch->changes + 1, batch->changes, (batch->change_count - 1) * sizeof *batch->changes);
    batch->changes[0] = (struct change){CHANGE_BEGIN, .txn = batch->changes[1].txn};
}

void sieve_run(struct sieve *sieve, struct batch *batch)
{
    if (sieve->owes_begin && batch->change_count)
        restore_begin(batch);
    struct change *kept = batch->changes;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change->kind == CHANGE_BEGIN || (change->kind == CHANGE_COMMIT && sieve->owes_begin)) {
            sieve->owes_begin = change->kind == CHANGE_BEGIN;
            continue;
        }
        if (change_is_row(change) &&
            !(sieve->keeps ? sieve->keeps(sieve->context, change) : change->table != NULL))
            continue;
        if (sieve->owes_begin && change->kind != CHANGE_HEARTBEAT) {
            *kept++ = (struct change){CHANGE_BEGIN, .txn = change->txn};
            sieve->owes_begin = false;
        }
        *kept++ = *change;
    }
    if (batch->change_count)
        batch->change_count = (size_t)(kept - batch->changes);
}
