/*
 * A table of the target that several shards go to. It has one record, which names the first, and
 * is copied as a whole. A shard's ALTER becomes whatever change it makes to the table of them all.
 */
#pragma once

#include "engine/ddl/barrier.h"

/*
 * A source's table after the rules and together with any other shards, under the source's name.
 * The caller gets a reference; NULL if the shards do not suit one table.
 */
const struct table *merged_table(const struct stage *stage, const struct catalog *catalog,
                                 const struct table *table, struct error *err);
/* Whether any table of the source that goes to the record's matches. */
bool merged_matches(const struct job *job, const struct job_table *record,
                    const struct patterns *patterns);

/* If rows of that table of the source were refused, says what its shards may need. */
void merged_advise(const struct job *job, struct name source, struct error *err);

/* Whether the statement changes a shard whose table is followed. */
bool merged_is_hit(struct job *job, const struct statement *statement);
/* Carries out such a statement. What the other shards' rows rule out has all copied again. */
bool merged_cross(struct barrier *barrier, struct error *err);
