/*
 * Writes changes to a table whose rows may be older or newer than the changes are: every key that
 * they touch is deleted, whether or not it is there, and then gets its last row. Replaying any
 * stretch of the log in this way leaves those keys as they were at its end.
 */
#pragma once

#include "engine/apply/apply.h"

/* The changes are all of one table, which has a key on both sides, and their new rows are whole. */
bool applier_converge(struct applier *applier, const struct change *changes, size_t count,
                      bool only_deletes, struct error *err);
