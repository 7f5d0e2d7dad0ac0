/*
 * A job's own store, which stands between its source and its target and outlives its attempts.
 * The target's progress is the truth. The store is a cache, begun again whenever it cannot give
 * what comes after the target's checkpoint. Each function accepts a NULL relay, which is a job
 * that reads its source directly.
 */
#pragma once

#include "engine/job.h"

/* Whether the job's source may lose its log, and the user has not said --no-store. */
bool relay_is_wanted(const struct spec *spec);
/* The caller frees it. */
char *relay_dir(const struct spec *spec);
/*
 * Sets `*end` to where the store ends, for the caller to free, if it has all that comes after
 * `checkpoint` up to there; otherwise to NULL. Writes nothing.
 */
bool relay_reach(const struct spec *spec, const char *checkpoint, char **end, struct error *err);

/* NULL unless it is wanted. */
struct relay *relay_new(const struct spec *spec);
void relay_free(struct relay *relay);
/* Ends capture until it is next asked for. */
void relay_halt(struct relay *relay);

/* Has the log captured from the job's checkpoint on, or from --from if it has none. */
bool relay_capture(struct job *job, struct error *err);
/* The same from the snapshot of a copy. It returns once the source is sending. */
bool relay_capture_snapshot(struct job *job, const char *snapshot, struct error *err);
/* Sets `*serves` if the store has what follows the job's checkpoint; capture may not go on. */
bool relay_reuse(struct job *job, bool captures, bool *serves, struct error *err);

/* Reads the store after any of those. The handle is for relay_ops. NULL on failure. */
void *relay_open(struct relay *relay, const struct capture_request *request, struct error *err);
/* Has `read`, `confirm` and `close`. */
extern const struct capture_ops relay_ops;

/* Why capture ended, if the last reader has had all that there is; else ERROR_NONE. */
enum error_kind relay_failure(const struct relay *relay);
bool relay_is_capturing(struct relay *relay);
