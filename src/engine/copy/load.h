/*
 * The hands' share of a loose copy into a database: loading a chunk, and completing a table. Each
 * hand writes through a job of its own that knows only the table at hand, so that the stream can
 * go on changing the real one.
 */
#pragma once

#include "engine/copy/team.h"
#include "engine/job.h"

enum load_stage {
    LOAD_READING,
    LOAD_AWAITING_LOG, /* For the stream to have set aside all that its chunks may have seen. */
    LOAD_COMPLETING,
    LOAD_READY,
    LOAD_JOINED,
};

/* A table of the target. The hands only read it, but for the atomic members. */
struct load {
    struct part part;
    struct job_table record;             /* A copy of the job's. */
    const struct table *staged, *target; /* References. */
    char *key_script, *rest_script; /* To run before and after changes are folded in, or NULL. */
    _Atomic enum load_stage stage;

    atomic_bool needs_snapshot; /* It has turned out not to suit a loose copy. */
    char *high_mark;
    struct job_table *job_record; /* For the job's thread alone. */
};

/* What the hands share. */
struct loading {
    struct spec *spec;
    uint64_t epoch;
    char *origin;
};

/* The context is a struct loading, each part's owner its load, and so is each errand. */
extern const struct team_ops load_ops;

/* Leaves out the chunks that the target has recorded. */
bool load_resume(struct job *job, struct load *load, struct error *err);
/* Adds the statements that delete a table's chunks and what was set aside for it. */
void load_forget(struct job *job, struct name table);
