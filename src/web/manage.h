/*
 * What requests do to a fleet. Any thread may call these. A failure's kind is ERROR_USAGE for a bad
 * request, ERROR_BUSY for one that does not suit the job's state, and ERROR_PURGED for no such job.
 */
#pragma once

#include "web/fleet.h"

/* `body` is a job file in JSON, with a name. The caller frees `*name`. */
bool manage_create(struct fleet *fleet, const struct buf *body, char **name, struct error *err);
/* Runs `check` on such a file, and appends what it prints. */
bool manage_check(struct fleet *fleet, const struct buf *body, struct buf *out, struct error *err);
bool manage_pause(struct fleet *fleet, const char *name, bool pauses, struct error *err);
bool manage_start_task(struct fleet *fleet, const char *name, enum task_id id, struct error *err);
bool manage_remove(struct fleet *fleet, const char *name, bool keeps_records, struct error *err);
/* Gives false. */
bool manage_no_such_job(struct error *err);
