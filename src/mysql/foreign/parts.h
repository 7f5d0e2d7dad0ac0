/* A table of another family of database, as the clauses that define it in MySQL. */
#pragma once

#include "mysql/dialect/adapt.h"

/* In the order in which they can be added. */
enum part_kind {
    PART_COLUMN,
    PART_INDEX,
    PART_CHECK,
    PART_FOREIGN_KEY,
};

struct table_part {
    enum part_kind kind;
    uint32_t column_id;
    const char *quoted; /* Its name. */
    const char *text;   /* What follows ADD. */
    const char *drop;   /* What follows DROP. */
    const char *gist;   /* Equal in two versions of a table if it needs no change. */
};

struct table_parts {
    struct table_part *items; /* In the adaptation's arena. */
    size_t count;
};

/* With `notes`, tells the adaptation what differs from the source. */
struct table_parts parts_of_table(struct adaptation *adaptation, const struct table *table,
                                  bool notes);

const char *parts_quote(struct name name, struct arena *arena);
const char *parts_string(const char *text, struct arena *arena);
