/*
 * The one table that several shards go to. It has the columns of any and the indexes of all, so it
 * takes the rows of each even while a schema change has reached only some.
 */
#pragma once

#include "model/catalog.h"
#include "transform/stage.h"

/* A zeroed list is empty and ready. Each table has passed stage_reshape, and holds a reference. */
struct shards {
    const struct table **items;
    size_t count;
};

/* Adds the selected tables of `catalog` that go where `shard` does, but not that one itself. */
void shards_add_others(struct shards *shards, const struct stage *stage,
                       const struct catalog *catalog, struct name shard);
void shards_free(struct shards *shards);

/*
 * The table for `others` and `own`, which may be NULL if there are others, under that name. Its
 * columns have their ids by name. The caller gets a reference; NULL if no table would suit them
 * all.
 */
const struct table *shards_join(const struct shards *others, const struct table *own,
                                struct name name, struct error *err);

/* What a row has in the column if its shard lacks it, as SQL. NULL if no default can say. */
const char *shards_filler(const struct column *column);
/* Whether every value of one column would be the same value in the other. */
bool shards_column_holds(const struct column *wider, const struct column *column);
