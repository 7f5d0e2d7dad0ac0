/*
 * Keeps DDL from coming back to where it was made. It cannot share a transaction with a mark, so
 * its own text names each table that it has been run on, as _dbweir_via_ and a digest of server and
 * name. Such a tag is a comment; but in DROP TABLE IF EXISTS, which a server logs without its
 * comments, it is one more table.
 */
#pragma once

#include "engine/job.h"

/* Ends the last statement of `sql` with the tag of `source`: with a `drop_db`, as a table there. */
void tag_put(const struct job *job, struct buf *sql, struct name source, const char *drop_db);
/* For a script that does the work of `statement` on `targets`: its tags, and those of its tables.
 */
void tag_pass_on(const struct job *job, struct buf *sql, const struct statement *statement,
                 const struct name *targets, size_t count);

/* Whether the statement has already been run on the target's table. */
bool tag_is_echo(const struct job *job, const struct statement *statement);
