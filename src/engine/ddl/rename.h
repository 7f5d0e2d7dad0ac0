/* Renames, which can move a table into the job, out of it, or round a circle of names. */
#pragma once

#include "engine/ddl/barrier.h"

/*
 * Carries out the statement's pairs of subject and new name. With `whole`, the statement is an
 * ALTER, and is run as it stands if its table is followed.
 */
bool rename_tables(struct barrier *barrier, bool whole, struct error *err);

/* One of the job's two token tables, which are in the progress database during a swap. */
struct name rename_token(struct job *job, size_t which);

/* Reads again the target's tables whose foreign keys refer to `parent`. */
bool rename_reread_children(struct job *job, struct name parent, struct error *err);
