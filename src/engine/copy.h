/*
 * Copies every selected table that the job does not follow yet, from one snapshot. Tables that
 * were copied earlier are first brought up to that snapshot, so that at each commit all followed
 * tables are at the job's checkpoint, and a restart repeats only the tables that were unfinished.
 */
#pragma once

#include "engine/job.h"

bool copy_tables(struct job *job, struct error *err);
