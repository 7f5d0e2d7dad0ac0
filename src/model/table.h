/*
 * One version of a table's schema. It is built once, sealed, and then never changes, so any
 * thread may share it by reference. All that it points to lives in its arena or is static.
 */
#pragma once

#include "base/arena.h"
#include "base/cursor.h"
#include "model/cell.h"
#include "model/type.h"

#include <stdatomic.h>

enum {
    TABLE_MAX_COLUMNS = 5120
};

enum generated {
    GENERATED_NO,
    GENERATED_VIRTUAL,
    GENERATED_STORED,
    GENERATED_ROW_START, /* The period columns of a system-versioned table. */
    GENERATED_ROW_END,
};

/* Expressions are kept as the source's own SQL text, in UTF-8. Absent strings are NULL. */
struct column {
    const char *name;
    struct type type;
    bool nullable;
    bool auto_increment;
    bool invisible; /* Left out of SELECT *, but an ordinary column otherwise. */
    enum generated generated;
    const char *generation;
    const char *default_value;
    const char *on_update;
    const char *comment;
    uint32_t id; /* Read it through table_column_id. */
};

enum index_kind {
    INDEX_PRIMARY,
    INDEX_UNIQUE,
    INDEX_PLAIN,
    INDEX_FULLTEXT,
    INDEX_SPATIAL,
};

struct index_part {
    int column;      /* Into `columns`, or -1 for an expression. */
    uint32_t prefix; /* Characters or bytes of the value that count; 0 for all. */
    bool descending;
    const char *expression;
};

struct index {
    const char *name;
    enum index_kind kind;
    bool hashed;    /* MariaDB's UNIQUE USING HASH, which adds a hidden column to logged rows. */
    bool implicit;  /* Made by the server for a foreign key; a later index may replace it. */
    bool says_hash; /* Declared USING HASH, which most engines ignore. */
    struct index_part *parts;
    size_t part_count;
};

enum fk_action {
    FK_RESTRICT, /* Also NO ACTION. */
    FK_CASCADE,
    FK_SET_NULL,
    FK_SET_DEFAULT,
};

struct foreign_key {
    const char *name;
    const char *parent_db, *parent_table;
    int *columns;
    const char **parent_columns;
    size_t column_count;
    enum fk_action on_delete, on_update;
};

struct check_constraint {
    const char *name;
    const char *expression;
    bool of_column; /* MariaDB's kind that belongs to the column whose name it has. */
    bool not_enforced;
};

/* MariaDB's application-time period. */
struct period {
    const char *name; /* NULL if the table has none. */
    const char *start_column, *end_column;
};

struct table {
    atomic_uint refs;
    struct arena arena;
    uint64_t id;     /* The same in every version of a table, across renames. */
    uint64_t serial; /* Unique to this object within the process: the key for cached plans. */
    const char *db, *name;
    struct column *columns; /* Every array here is built with ARENA_PUSH. */
    size_t column_count;
    struct index *indexes;
    size_t index_count;
    struct foreign_key *foreign_keys;
    size_t foreign_key_count;
    struct check_constraint *checks;
    size_t check_count;
    const char *engine;    /* As the server spells it. */
    const char *collation; /* The default for new columns; "binary" is one too. */
    const char *comment;
    const char *partitioning;
    const char *storage; /* The source driver's own notes on how rows are stored, or NULL. */
    struct period period;
    bool versioned; /* MariaDB's WITH SYSTEM VERSIONING. */
    bool sequence;  /* A MariaDB sequence, which is logged as a table. */
    bool guessed;   /* Known only from the log's own metadata, not from a definition. */
    /* Set by table_seal: the primary key, else a unique one on NOT NULL columns, else NULL. */
    const struct index *identity;
};

/* Each gives an unsealed table with one reference. */
struct table *table_new(const char *db, const char *name);
struct table *table_clone(const struct table *table);
/* Ends the building. */
const struct table *table_seal(struct table *table);

const struct table *table_ref(const struct table *table); /* Both accept NULL. */
void table_unref(const struct table *table);

/* Column names ignore letter case. -1 if there is none. */
int table_find_column(const struct table *table, const char *name);

/* The same before and after a statement for a column that it keeps, even under a new name. */
static inline uint32_t table_column_id(const struct table *table, size_t column)
{
    return table->columns[column].id ? table->columns[column].id : (uint32_t)column + 1;
}

/* Whether it has a generated column, a check, or an index on an expression. */
bool table_has_expressions(const struct table *table);
bool index_has_column(const struct index *index, size_t column); /* Accepts NULL. */
/* Whether the table has an identity, and the row a value for all of it. */
bool table_row_has_key(const struct table *table, const struct cell *row);

/* The stored form, for the target's progress tables and the schema history. */
void table_pack(const struct table *table, struct buf *out);
/* Gives an unsealed table, or NULL if the bytes are damaged. */
struct table *table_unpack(struct cursor *cur);
