/* Captures a log of records: holds each transaction until its COMMIT, and hands it on once. */
#pragma once

#include "oceanbase/records/log.h"

/*
 * Takes over the log, even if it fails. `start` has the schemas of the starting place, where the
 * request has no checkpoint; it may be NULL. The handle is for the other three, as in capture_ops.
 */
void *follower_open(struct record_log *log, const struct capture_request *request,
                    const struct catalog *start, struct error *err);
bool follower_read(void *handle, struct batch *out, struct error *err);
void follower_interrupt(void *handle);
void follower_close(void *handle);
