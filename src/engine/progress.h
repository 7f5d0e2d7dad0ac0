/*
 * A job's truth, which lives in the target and changes in the same transactions as its rows.
 *
 *     jobs     a row for each job: identity, owner epoch, low-water checkpoint, DDL under way
 *     slots    a row for each worker; updating it opens every transaction, fences old owners, and
 *              marks the transaction with its origin: see engine/loop/mark.h
 *     ledger   a row for each transaction since the low-water checkpoint, with how far it got
 *     parts    what was committed past the checkpoint: see engine/parallel/ledger.h
 *     tables   which tables are ours, where they come from, and whether they have been copied
 *     catalog  the source's schemas at the checkpoint
 *     chunks   what has been copied of the tables that are being loaded
 *     pending  and what has happened to them meanwhile: see engine/copy/pending.h
 */
#pragma once

#include "engine/apply/writer.h"

enum {
    FIRST_COPY_SLOT = 1000 /* The stream's workers have those below. */
};

/* Stored: only append. */
enum table_state {
    TABLE_GONE,     /* The record is to be deleted. */
    TABLE_COPYING,  /* Its rows are incomplete or stale. */
    TABLE_FOLLOWED, /* It is equal to the source's at the checkpoint. */
    TABLE_PARKED,   /* Set aside by --park. */
    TABLE_LEFT,     /* Renamed to a name that is not selected. */
    TABLE_SHADOW,   /* An online schema change's working table, which the target does not have. */
    TABLE_UNPROVEN, /* Named like one and not selected: the target does not have it either. */
    TABLE_LOADING,  /* Its chunks are being copied, and its changes set aside: see copy/loose.h. */
};

struct job_table {
    struct name target, source;
    enum table_state state;
    bool created;     /* By us, so that we may drop it. */
    char *read_at;    /* Where the log ended when its copy began: DDL up to there raced with it. */
    bool holds;       /* `held` is all the DDL that it has had since it was made from its model. */
    struct buf held;  /* Scripts for the model, each as a varint length and its text. */
    struct buf stale; /* Columns in which a shard's rows hold what it has dropped; NUL ends each. */
    bool needs_snapshot; /* A copy in chunks has been tried, and does not suit it. */
    char *deferred;      /* While it is loaded: builds the indexes that it lacks, */
    size_t index_count;  /* after which it has this many. */
    bool has_pending;    /* Changes to it may have been set aside. Not stored. */
    bool dirty;
};

/* Accepts NULL. */
static inline bool job_table_is_followed(const struct job_table *table)
{
    return table && table->state == TABLE_FOLLOWED;
}

static inline bool job_table_is_copied(const struct job_table *table)
{
    return table->state == TABLE_COPYING || table->state == TABLE_LOADING;
}

static inline bool job_table_is_shadow(const struct job_table *table)
{
    return table->state == TABLE_SHADOW || table->state == TABLE_UNPROVEN;
}

/* DDL commits by itself, so it is announced first, with what its tables looked like. */
struct intent {
    char *txn;
    uint64_t step;
    char *fingerprint; /* NULL if the step is known not to have run. */
};

struct progress {
    struct writer *writer;
    const char *db, *job;
    unsigned worker;     /* 0 for the job's own connection. */
    char *const *origin; /* Where the job keeps that of what it is writing. May be NULL. */
    struct arena arena;
    bool exists;
    char *mapping, *checkpoint, *parked;
    char *added; /* The patterns of `job add`. */
    uint64_t epoch, sequence;
    bool must_copy; /* Some selected table is not followed yet. */
    bool adopts;    /* Begun by sync: tables that the target already has count as followed. */
    struct intent intent;
    struct map tables; /* By the target's name. */
    struct job_table **dirty;
    size_t dirty_count;
    struct catalog catalog;
    unsigned catalog_version; /* Rises whenever that changes. */
    bool in_transaction, header_dirty;
};

/* Fills a progress of which only `writer`, `db` and `job` are set. Writes nothing. */
bool progress_load(struct progress *progress, struct error *err);
void progress_free(struct progress *progress);

/*
 * Makes this connection the job's only writer, creating the job if need be, and loads it afresh.
 * A process that has owned it passes its `epoch`, and fails if another has had it since.
 */
bool progress_claim(struct progress *progress, const char *mapping, uint64_t epoch,
                    struct error *err);

/* Commits a slot for each of the `count` workers whose numbers follow `base`. */
bool progress_add_workers(struct progress *progress, unsigned base, unsigned count,
                          struct error *err);
/* One that can only fence, begin, and commit without a checkpoint. It needs no freeing. */
struct progress progress_for_worker(const struct progress *progress, struct writer *writer,
                                    unsigned worker);
/* Ends the connection that last used this slot, and takes its place. */
bool progress_fence(const struct progress *progress, struct error *err);

/* Does so for the job's own connection, and ends those of its workers. */
bool progress_evict(struct progress *progress, struct error *err);

/* Whether some process has the job's lease, or has claimed it and is still connected. */
bool progress_is_owned(const struct progress *progress, bool *is_owned, struct error *err);

/* NULL if there is no record, or it is gone. */
struct job_table *progress_find(const struct progress *progress, struct name target);
/* Makes or replaces a record. */
struct job_table *progress_put(struct progress *progress, struct name target, struct name source,
                               enum table_state state);
/* Sets the state, and has the whole record saved by the next commit. */
void progress_set_state(struct progress *progress, struct job_table *table, enum table_state state);

/* Opens a transaction, unless one is open. */
void progress_begin(struct progress *progress);
/* These two change `catalog` too, and belong in the transaction that moves the checkpoint. */
bool progress_add_edits(struct progress *progress, const struct catalog_edit *edits, size_t count,
                        struct error *err);
bool progress_replace_catalog(struct progress *progress, const struct catalog *catalog,
                              struct error *err);
/* Commits, with all records that changed. A `checkpoint` moves the job there and ends any intent.
 */
bool progress_commit(struct progress *progress, const char *checkpoint, struct error *err);
