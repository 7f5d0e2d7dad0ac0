/* Runs the jobs of a file that has several targets. */
#pragma once

#include "job/file/load.h"

/*
 * Jobs that write run side by side, on one capture, and a failure ends only its own. Those that
 * report run one after another. Either way, a failure is logged at once and counted in `err`.
 */
bool targets_run(const struct job_draft *draft, bool *refused, struct error *err);
