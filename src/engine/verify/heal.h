/*
 * Moves a job over log that it has not read. The source is compared with the target at one
 * snapshot, and the rows that differ are committed together with that snapshot's checkpoint, so
 * an interruption leaves everything as it was.
 */
#pragma once

#include "engine/job.h"
#include "engine/verify/verdict.h"

/*
 * The job has been claimed. With `may_copy`, a table whose definition has changed meanwhile is
 * given up, for a new copy; otherwise that is a failure. The caller frees the zeroed verdicts.
 */
bool heal_run(struct job *job, bool may_copy, struct verdicts *verdicts, struct error *err);
