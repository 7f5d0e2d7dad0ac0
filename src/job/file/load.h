/* From a job file, ours or another program's, to the settings of each of its targets. */
#pragma once

#include "job/file/draft.h"

/* Tried in this order, before the file is taken for one of ours. The last is NULL. */
extern const struct foreign_reader *const foreign_readers[];

/*
 * Fills a zeroed draft, whose arena the caller frees even after a failure. `given` has the options
 * of `run`. With --confine, the draft then names nothing outside that folder. Its relative paths
 * hold in `draft->folder`, so change to that before the job is built.
 */
bool job_file_load(struct job_draft *draft, const char *path, const struct settings *given,
                   struct error *err);

/* Each target is a job of its own; they are counted from 1. */
static inline size_t job_file_count(const struct job_draft *draft)
{
    return draft->target_count && commands[draft->command].target ? draft->target_count : 1;
}

/* If the failure of that job is due to a key, puts its file and line before the message. */
bool job_file_locate(const struct job_draft *draft, size_t target, struct error *err);
