/*
 * Carries one of the source's statements to the target, with all before it committed and nothing
 * after it begun. What cannot be repeated there with the same result makes its tables be copied
 * again instead, by failing with `job->restarts` set.
 */
#pragma once

#include "engine/job.h"

struct barrier {
    struct job *job;
    const struct txn *txn;
    const struct statement *statement;
    const char *checkpoint; /* Just after the transaction; NULL if that is not known yet. */
    bool before_snapshot;   /* The log is being read only to bring copied tables up to a new one. */
    uint64_t step; /* Numbers what is run for the transaction, the same in every attempt. */
    bool skips;    /* Keep the records, but run nothing. */
};

enum {
    SHOWN_SQL_BYTES = 300,
    BARRIER_STEPS =
        1 << 24, /* The numbers that each statement of a transaction has for its steps. */
};

/* The job's records may change; the commit that passes the transaction saves them. */
bool barrier_cross(struct barrier *barrier, struct error *err);

/* The rest is for the files of this folder. */

/*
 * Runs a script exactly once, even across a crash. Whether it ran is told from the definitions of
 * `names`, so it must either change one of them or be harmless to repeat. With `with_rows`, the
 * rows of the last count too.
 */
bool barrier_run(struct barrier *barrier, const struct buf *script, const struct name *names,
                 size_t count, bool with_rows, struct error *err);
/* Runs DDL of our own that is harmless to repeat. */
bool barrier_run_own(struct barrier *barrier, const char *verb, struct name name, const char *rest,
                     struct error *err);
/* Fails, having arranged for the statement's selected tables to be copied again if this job can. */
bool barrier_recopy(struct barrier *barrier, const char *why, struct error *err);
/*
 * Appends the statement as the target should run it, or gives why it cannot. Its subject is
 * `subject`, if that has a name.
 */
const char *barrier_render(struct barrier *barrier, struct name subject, struct buf *script);

static inline struct name mention_name(const struct mention *mention)
{
    return (struct name){mention->db, mention->name};
}

static inline bool mention_is_changed(const struct mention *mention)
{
    return mention->role == MENTION_SUBJECT || mention->role == MENTION_NEW_NAME ||
           mention->role == MENTION_PARTNER;
}
