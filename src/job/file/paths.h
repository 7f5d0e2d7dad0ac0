/* The paths in a job's settings, and the folder that a confined job may not leave. */
#pragma once

#include "job/file/draft.h"

/* Where the path begins in an entry's value; NULL if it has none. It runs to the value's end. */
const char *paths_find(const struct entry *entry);
/* Fails unless `path`, which need not exist, leads to a place inside the draft's folder. */
bool paths_check(const struct job_draft *draft, const char *path, struct error *err);
/* Fails if the entry would let a confined job reach anything outside. */
bool paths_check_entry(const struct job_draft *draft, const struct entry *entry, struct error *err);
