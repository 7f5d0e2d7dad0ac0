/* check --values: finds the rows that will not survive, before anything is copied. */
#pragma once

#include "engine/job.h"

/* Needs what check_job needs. With no target, it looks only for orphans. */
bool values_check(struct job *job, struct findings *out, struct error *err);
