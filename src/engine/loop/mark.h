/*
 * Keeps rows from coming back to a table that they have left. Every transaction that a job writes
 * is marked with its origin, which has one hop for each job that has carried it, oldest first:
 *
 *     site:16 names:1 length ":" tables [ "!" length ":" excluded ]
 *
 * `site` is a hexadecimal digest of that job's source server, `tables` its --tables and `excluded`
 * its --exclude, each of `length` bytes. `names` is "=" if the job renames nothing, and otherwise
 * "~". The tables of `job add` follow as one more hop.
 */
#pragma once

#include "engine/job.h"

/* The digest of the server behind one of a job's connections; 0 for files. */
uint64_t mark_site(const struct driver *driver, void *conn);

/* Has later transactions marked as coming from `origin`, or NULL, by way of the job's source. */
void mark_set(struct job *job, const char *origin);
bool mark_is_set(const struct job *job, const char *origin);

/*
 * Takes out of a batch that has passed the stage the rows that came from the target's own tables.
 * Gives the transaction of a row that is left, or one that goes on in the next batch, or NULL.
 */
const struct txn *mark_drop_echoes(struct job *job, struct batch *batch);
