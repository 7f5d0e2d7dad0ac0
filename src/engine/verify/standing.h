/* Where a job stands in the log, as a connection other than its own sees it on the target. */
#pragma once

#include "engine/job.h"

/* Loads its progress in one snapshot, so that the catalogue is that of the checkpoint. */
bool standing_load(struct job *job, struct error *err);
/* Gives its checkpoint to free; or NULL with success, if the target has more or less just now. */
bool standing_read(const struct job *job, struct writer *writer, char **checkpoint,
                   struct error *err);
/*
 * Has `begin` open transactions until one sees the job between two rounds, and leaves that one
 * open. Gives the checkpoint to free, or NULL on failure.
 */
char *standing_await(struct job *job, struct writer *writer,
                     void (*begin)(struct job *job, struct writer *writer), struct error *err);
/* As `begin`: a snapshot. */
void standing_snapshot(struct job *job, struct writer *writer);
