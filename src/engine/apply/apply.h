/*
 * Writes rows into the target, in the job's open transaction. Rows are merged and sent in bulk. If
 * the target then objects, they are taken back and sent one by one, which either succeeds or names
 * the row at fault.
 */
#pragma once

#include "engine/apply/altered.h"
#include "engine/apply/binding.h"
#include "engine/job.h"
#include "engine/parallel/matrix.h"

/* Zero all but the first two. Several may write at once, while nothing changes the job. */
struct applier {
    struct job *job;
    struct progress *progress;     /* The job's or a worker's, with its connection. */
    struct map routes;             /* By the serial of a table that has passed the stage. */
    unsigned version;              /* Of the schemas that the routes were made for. */
    const struct table **children; /* References to the tables whose foreign keys have actions. */
    size_t child_count;
    struct route **pending; /* Those with merged rows that have not been written. */
    size_t pending_count;
    struct altered altered;
    uint64_t rows; /* Written so far. */
};

void applier_free(struct applier *applier);

/* A run of changes from one batch. */
struct span {
    const struct change *changes;
    size_t count;
};

/* Writes the rows among the spans, and passes over other changes. Begins a transaction if needed.
 */
bool applier_write(struct applier *applier, const struct span *spans, size_t span_count,
                   struct error *err);

/* How the change would be written; NULL if its table's rows are not wanted. */
bool applier_bind(struct applier *applier, const struct change *change,
                  const struct binding **binding, struct error *err);

/* For a round that workers will write. The first takes note of changed schemas. */
void applier_refresh(struct applier *applier);
bool applier_claim(struct applier *applier, const struct change *change, struct matrix *matrix,
                   struct error *err);
