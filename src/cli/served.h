/*
 * The side of a process that `serve` has started (web/child.h). The server cannot read a job file
 * as its job would, with that job's folder and secrets, so it has a child do what needs them:
 *
 *     schema    report how the source's schema converts for the target
 *     records   list the latest conflicts and altered values that the target has recorded
 *     remove    as `job remove`
 *     reverse   run the job from its target to its source, as a cut-over has left it to
 */
#pragma once

#include "job/file/draft.h"

/* First of all, while the environment is whole. Does nothing in any other process. */
void served_set_up(void);
bool served_is_child(void);
bool served_has_task(void);
/* For each target, printing a JSON object on a line. */
bool served_run_task(struct job_draft *draft, struct error *err);
