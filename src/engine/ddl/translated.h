/*
 * The schema on a target of another family, which gets converted DDL in place of the source's text.
 *
 * Such a target cannot turn its foreign keys off, and they would refuse rows that the source has
 * or cascade where it did not. So they are taken off while a job writes, and put on when it ends.
 * The same goes for views, under which it would refuse to change a column.
 */
#pragma once

#include "engine/job.h"

static inline bool job_translates(const struct job *job)
{
    return job->to && job->to->convert && job->to->convert->statement;
}

/* Each takes the source's table. The caller frees the conversion's arena, even on failure. */
bool translated_convert(struct job *job, const struct table *table, const struct catalog *parents,
                        struct conversion *out, struct error *err);
bool translated_create(struct job *job, const struct table *table, struct error *err);
/* After its load, in the job's transaction: keys, indexes, checks, counter and statistics. */
bool translated_complete(struct job *job, const struct table *table, struct error *err);

/* The same as two scripts, of which the first builds the key. Both are safe to run again. */
bool translated_completion(struct job *job, const struct table *table, struct buf *key,
                           struct buf *rest, struct error *err);
/* Adds the statement that moves the table's counter past its rows, and to `at_least`. */
void translated_add_counter(struct job *job, const struct table *table, uint64_t at_least);

/* One of a statement's changes, and where the target has its table before and after. */
struct placed_change {
    const struct table_change *change;
    struct name before, after;
};

/* Appends the script; or gives why the target cannot repeat the statement, in the job's arena. */
const char *translated_statement(struct job *job, const struct statement *statement,
                                 const struct placed_change *changes, size_t count,
                                 struct buf *script);

/* Makes a table that the target has ready for rows, as translated_open does for all of the job's.
 */
bool translated_release(struct job *job, const struct table *table, struct name name,
                        struct error *err);
/* Before a job writes rows, and after it has written the last. Both do nothing for other targets.
 */
bool translated_open(struct job *job, struct error *err);
bool translated_close(struct job *job, struct error *err);

/* Adds what the conversion will leave out of the selected tables. */
void translated_check(struct job *job, struct findings *out);
