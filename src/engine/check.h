/* Everything that can be known to be wrong before a job writes anything. */
#pragma once

#include "engine/job.h"

/* Loads its progress. Fails if the target has another job under this name, or after a cut-over. */
bool check_identity(struct job *job, struct error *err);

/* Needs the job's inventory and, if it has a target, that one's progress and catalogue. */
bool check_job(struct job *job, struct findings *out, struct error *err);

/* Fails if a source's table takes cascades from one that the job leaves out. */
bool check_cascades_into(const struct job *job, const struct table *table, struct error *err);
/* The `check` command. Problems are findings; it fails only if a server cannot be asked. */
bool check_run(struct spec *spec, struct findings *out, struct error *err);
/* The same, for a job that has just been opened. */
bool check_opened(struct job *job, struct findings *out, struct error *err);
