/*
 * Copies tables from one snapshot, on one connection: those that have no key, that cascades tie
 * together, or that cannot roll back. The stream waits at the snapshot meanwhile. A restart repeats
 * each table, or group of tables, that was unfinished.
 */
#pragma once

#include "engine/job.h"

/* `reader` has the snapshot, and the tables have been claimed and created. */
bool exact_copy(struct job *job, void *reader, const struct table_info *const *tables, size_t count,
                struct error *err);
