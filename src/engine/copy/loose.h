/*
 * Copies tables that have a key with no lock and no long snapshot, while the stream goes on for the
 * others. Chunks are read at different times; what changes meanwhile is set aside (pending.h). Once
 * the stream has passed the last chunk, that is folded in, the indexes are built, and the table
 * joins the stream, exactly as of its checkpoint.
 */
#pragma once

#include "engine/job.h"

/* Fills a set with the names of the tables that cascades tie to others. */
void loose_find_ties(const struct job *job, struct map *tied);
/* Whether the table can be copied so, as far as the source's side says. */
bool loose_suits(struct job *job, const struct table_info *info, const struct map *tied);

/* Copies tables that have been claimed and created, from the job's checkpoint, and follows them. */
bool loose_copy(struct job *job, const struct table_info *const *tables, size_t count,
                struct error *err);

/* For the stream, on the job's thread. */
struct loose;

/* Whether a statement of the batch spoils the copy of a table. */
bool loose_is_hit(const struct job *job, const struct batch *batch);
/*
 * Moves tables on, now that all up to `reached` has been committed but for the checkpoint. Sets
 * `*ended` once every table has joined.
 */
bool loose_attend(struct loose *loose, const char *reached, bool *ended, struct error *err);
