/* Holds a job's filters and transforms against the source's tables, before any row moves. */
#pragma once

#include "engine/job.h"

/* With `resumes`, an earlier run has done so, and a rule may since have lost its table or column.
 */
bool ruling_check(const struct stage *stage, const struct inventory *inventory, bool resumes,
                  struct error *err);
/* The same for a job whose progress has been loaded, together with what its target needs. */
bool ruling_check_job(struct job *job, struct error *err);
