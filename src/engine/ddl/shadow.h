/*
 * gh-ost and pt-online-schema-change alter an empty copy of a table, fill it, and swap the two.
 * The target gets none of that: the ALTERs are held, and run on the real table at the swap.
 *
 * gh-ost's `_t_gho` is known by its name. `_t_new` could be anyone's, and be filled with anything,
 * so it counts as a copy only once pt-online-schema-change's triggers appear on `t`.
 */
#pragma once

#include "engine/ddl/barrier.h"

/* Sets `*handled` if the statement needs nothing more. */
bool shadow_intercept(struct barrier *barrier, bool *handled, struct error *err);
/* Notes a CREATE TABLE or ALTER that has been run on a table which may turn out to be a copy. */
void shadow_note(struct barrier *barrier, struct job_table *table);
/* Whether it is pt-online-schema-change's RENAME, after which the tool mends the foreign keys. */
bool shadow_is_swap(const struct barrier *barrier);
/* For DDL on `model`, which the tools do not repeat: its copies can no longer stand for it. */
void shadow_disown(struct job *job, const struct job_table *model);
