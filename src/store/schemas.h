/*
 * The tables of one segment, numbered from 1 in the order in which it defines them. The body of a
 * CATALOG or SCHEMAS frame defines some, and then edits the source's catalogue:
 *
 *     count, then for each table: length, packed table
 *     count, then for each edit:  db name table_number collation
 */
#pragma once

#include "model/batch.h"

/* The writer's side. Zeroed, it is ready. */
struct table_numbers {
    struct map by_serial, by_bytes;
    struct arena arena;
    struct buf fresh; /* Definitions that no frame has yet. */
    size_t fresh_count;
};

/* 0 for NULL. */
uint64_t schemas_number(struct table_numbers *numbers, const struct table *table);
/* Appends a body with the batch's edits and all tables that have been numbered since the last. */
void schemas_pack(struct table_numbers *numbers, const struct batch *batch, struct buf *out);
void schemas_free_numbers(struct table_numbers *numbers);

/* The reader's side. Zeroed, it is ready. */
struct table_list {
    const struct table **tables;
    size_t count;
    /* By packed bytes. A table stays one object from segment to segment, as its plans expect. */
    struct map known, earlier;
};

/* Reads a number. An unknown one fails the cursor; 0 gives NULL. */
const struct table *schemas_take(const struct table_list *list, struct cursor *cur);
/* Adds the definitions to `list` and the edits to `out`. False if the body is malformed. */
bool schemas_unpack(struct table_list *list, struct cursor body, struct batch *out);
/* Starts the numbers again, for another segment. */
void schemas_restart(struct table_list *list);
void schemas_free_list(struct table_list *list);
