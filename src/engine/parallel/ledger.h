/*
 * Exactly once, although the parts of a round commit out of order. Each part writes a row to the
 * target's table of parts, in its own transaction, that lists what it holds:
 *
 *     units   an 8-byte digest of each transaction's id; or, where transactions are split, of
 *             each row's transaction, table, and number among that table's rows
 *     until   the checkpoint at the end of its round
 *
 * After a restart those units are passed over, until the job's checkpoint has passed `until`.
 */
#pragma once

#include "engine/apply/apply.h"

/* Gives each unit its digest, when shown every change in order. Zeroed, it is ready. */
struct unit_names {
    uint64_t txn;
    struct map row_counts; /* Of the current transaction, by the hash of a table's name. */
};

void unit_names_begin(struct unit_names *names, const struct txn *txn);
uint64_t unit_names_next_row(struct unit_names *names, const struct table *table);

/* What was committed past the checkpoint. Zeroed, it is empty. */
struct ledger {
    struct map units;
    char **ends; /* The `until` of each part. */
    size_t end_count;
    struct unit_names names;
    bool has_rows; /* On the target, which the next checkpoint past them deletes. */
};

/* After the job has been claimed. */
bool ledger_load(struct ledger *ledger, struct job *job, struct error *err);
void ledger_free(struct ledger *ledger);

/* Appends to the array `spans` the runs of the batch that are still to be applied. */
void ledger_pick(struct ledger *ledger, const struct batch *batch, struct span **spans,
                 size_t *count);
/* Commits the transaction of `progress` as a part. */
bool ledger_commit_part(struct progress *progress, const struct buf *units, const char *until,
                        struct error *err);
/* Deletes the parts, in the transaction that moves the checkpoint past them all. */
void ledger_forget(struct progress *progress);
/* Before the job commits `checkpoint`: forgets the parts, if that has them all. */
void ledger_prune(struct ledger *ledger, struct job *job, const char *checkpoint);
