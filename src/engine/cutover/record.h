/*
 * How far a cut-over has got: a row of the table `cutovers`, beside the job's progress. A step is
 * recorded before it is taken. This is also the job's side of a cut-over.
 *
 * Sealing moves the epoch of every slot far below zero, so that no transaction of the job commits,
 * whichever process has it. The job's own epoch stays, and so an undo lets the same process go on.
 */
#pragma once

#include "engine/job.h"

/* Stored: only append. */
enum switch_step {
    SWITCH_NONE,     /* None has begun, or it has been undone. */
    SWITCH_FENCED,   /* Either side may be fenced. */
    SWITCH_SEALED,   /* And the job cannot write, so the target may have triggers. */
    SWITCH_SWITCHED, /* There is no way back. The target may be open. */
    SWITCH_DONE,
};

/* Stored: only append. */
enum fence_kind {
    FENCE_READ_ONLY,
    FENCE_COMMAND,
    FENCE_MANUAL,
    FENCE_NONE,
};

struct switch_record {
    enum switch_step step;
    enum fence_kind fences[2]; /* Of the source, then of the target; */
    struct buf saved[2];       /* and how they were before. */
    struct buf undo;           /* Statements for the target, each followed by a NUL. */
    char *back_from;           /* The end of the target's log at the switch, or NULL. */
    bool reverses;
};

/* Replaces the contents of `record`, which may be zeroed. */
bool switch_load(struct job *job, struct switch_record *record, struct error *err);
/* Commits the record at `step`, and in the same transaction seals the job or frees it. */
bool switch_save(struct job *job, struct switch_record *record, enum switch_step step,
                 struct error *err);
void switch_free(struct switch_record *record);

/* Fails, with ERROR_FENCED, if a cut-over forbids the job to write to its target. */
bool switch_guard(struct job *job, struct error *err);
/* The same for removing the job, which one that is done allows. */
bool switch_guard_removal(struct job *job, struct error *err);
/* For an idle job, which no write would tell. Fails in the same way once it has been switched. */
bool switch_watch(struct job *job, struct error *err);

enum switch_news {
    SWITCH_UNRELATED, /* `err` stays, or is a newer failure. */
    SWITCH_GO_ON,
    SWITCH_END,
    SWITCH_TURN, /* The job has ended, and its reverse is ready to run. */
};

/* For the owner of that epoch, after ERROR_FENCED: waits for the end of a cut-over, if it is one.
 */
enum switch_news switch_await(struct spec *spec, uint64_t epoch, struct error *err);
