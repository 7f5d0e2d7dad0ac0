/*
 * Which changes must share a partition, because their order matters to a target. A table whose only
 * unique key is its identity is spread by that. Any other keeps to one partition, together with all
 * that foreign keys link it to.
 */
#pragma once

#include "model/catalog.h"

/* Zeroed, it knows of no links. */
struct lanes {
    struct map links; /* From the hash of a table's name to a lower one of its group. */
    struct arena arena;
    struct buf key;
};

struct lane {
    uint32_t hash;
    bool spreads;
};

/* Replaces the links with those among the tables of `catalog`. */
void lanes_link(struct lanes *lanes, const struct catalog *catalog);
struct lane lanes_find(struct lanes *lanes, const struct table *table);
/* The hash of `row`. Key cells that it lacks are taken from `old`, which may be NULL. */
uint32_t lanes_hash(struct lanes *lanes, struct lane lane, const struct table *table,
                    const struct cell *row, const struct cell *old);
void lanes_free(struct lanes *lanes);
