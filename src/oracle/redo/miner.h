/*
 * Rows of LogMiner go in, and committed changes come out. It does no I/O of its own but for its
 * buffer's file, so that a server and a dump take the same path.
 */
#pragma once

#include "oracle/redo/fold.h"
#include "oracle/redo/position.h"

/* Reads a value that the redo lacks, as of `scn`. It leaves the cell alone if the row is gone. */
typedef bool miner_fetch(void *context, const struct folded *change, size_t column, uint64_t scn,
                         struct arena *arena, struct error *err);

/* The transaction that has committed, until it has been delivered. */
struct delivery {
    struct transaction *txn; /* NULL if there is none. */
    struct thread_mark commit;
    uint32_t clock_s;
    struct position after;
    bool has_started, has_begun;
    const struct txn *named;      /* In the batch that is being filled, or NULL. */
    const struct column **sought; /* Those that were read from the table without a ROWID. */
    size_t sought_count;
    struct map arrivals; /* By table and key, a digest of the ROWID of the row that has taken it. */
    struct buf key;
};

/* Set the members down to `tables` and the buffer's limits, then call miner_start. */
struct miner {
    struct position position;
    struct position defined; /* The catalogue has the DDL up to here, which may be earlier. */
    struct position until;
    bool has_until;
    struct stored_setting setting;
    int zone_minutes;      /* Of the server's clock. */
    miner_fetch *fetch;    /* NULL if there is no server. It takes the context of `tables`. */
    bool distrusts_start;  /* Rows from before the first pass could be read, if they were missed. */
    bool skips_unfinished; /* Leave out a transaction whose start was missed, rather than fail. */
    struct redo_tables tables;
    struct buffer buffer;

    struct redo_cursor cursor;
    uint64_t mined;
    struct fold fold;
    struct delivery delivery;
    bool has_ended;    /* `until` has been reached. */
    bool missed_start; /* Why the last call failed, if it did. */
};

void miner_start(struct miner *miner);
void miner_free(struct miner *miner);
/* Forgets every open transaction, for passes that start again at `position.restart`. */
void miner_reset(struct miner *miner);

/* Neither may be called while there is a delivery. */
bool miner_take(struct miner *miner, const struct redo_row *row, struct error *err);
bool miner_end_pass(struct miner *miner, uint64_t end_scn, struct error *err);

/* Whether the delivery should have a batch to itself. */
bool miner_needs_own_batch(const struct miner *miner);
/* Adds the delivery's changes, or as many of a large one's as fill the batch. */
bool miner_deliver(struct miner *miner, struct batch *out, struct error *err);

/* For miner.c and deliver.c. */

/* Applies a transaction's DDL to the catalogue. With no batch, it is not delivered. */
bool miner_run_ddl(struct miner *miner, const struct transaction *txn,
                   const struct thread_mark *commit, struct batch *out, struct error *err);
/* Gives the position a restart point before all that is open but `ended`. */
void miner_note_restart(const struct miner *miner, const struct transaction *ended,
                        struct position *position);
void miner_pass_commit(struct miner *miner, struct transaction *txn);
