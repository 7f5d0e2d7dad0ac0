/*
 * Copies every selected table that the job does not follow yet: those with a key in chunks
 * (loose.h), and then the rest from one snapshot (exact.h). At each commit all followed tables are
 * at the job's checkpoint.
 */
#pragma once

#include "engine/job.h"

bool copy_tables(struct job *job, struct error *err);
/* Logs the totals of the status, and ends it. */
void copy_report(void);
