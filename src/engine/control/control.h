/*
 * The owner's side of a job: it holds the directory's lock, keeps the card, and listens for orders
 * on a thread of its own. That thread answers what it can. For the rest the job ends its attempt,
 * as it does for a signal, and they are carried out before the next. A paused job waits there too,
 * with only its lease on the target, while its store goes on capturing.
 *
 * Only the job's own thread calls these. Each accepts a NULL control, which is a dry run's.
 */
#pragma once

#include "engine/job.h"
#include "state/card.h"

/* If it is set, before any job starts, it learns of each once that listens for orders. */
extern void (*control_on_open)(const char *state_dir);

/*
 * Borrows the spec. NULL on failure, as when another process has the directory. A run that may
 * stand by then takes one within it, which is the spec's until the control is closed.
 */
struct control *control_open(struct spec *spec, struct error *err);
/* Records how the run ended; `failure` is NULL for success. The job's store must be closed. */
void control_close(struct control *control, const struct error *failure);

/* NULL if the job has none. */
struct lease *control_lease(const struct control *control);

/* The attempt has claimed the job, and is about to write. A paused job begins no copy. */
bool control_begin(struct job *job, struct error *err);
void control_set_stage(struct job *job, enum job_stage stage);
/* The target is at its checkpoint, and `lag_us` behind; negative if that is not known. */
void control_note_progress(struct job *job, int64_t lag_us);
/* Applying changes has failed. A message that opens with a pos names a transaction to skip. */
void control_note_refusal(struct job *job, const struct error *err);
void control_note_retry(struct control *control, const struct error *err);

/* False, with `job->restarts` set, if the attempt is to end. Cheap enough for every batch. */
bool control_check(struct job *job, struct error *err);
/*
 * Between attempts: carries out orders, and waits while the job is paused. False if the run is to
 * end, with ERROR_STOPPED if that is no failure.
 */
bool control_attend(struct control *control, uint64_t epoch, struct error *err);
