/*
 * What a DDL statement says, before any server's rules have been applied to it: columns are
 * referred to by name, and what the text leaves out is NULL or zero. A table's definition is a
 * list of actions on an empty table, so CREATE and ALTER share one form. The statement's kind says
 * which members count. All of it lives in the statement's arena.
 */
#pragma once

#include "model/table.h"

struct table_name {
    const char *db, *name;
};

/* Names are in lower case. Either may be "default", and either may be "binary". */
struct collation_choice {
    const char *charset, *collation;
    bool binary_order; /* The BINARY attribute: the character set's _bin collation. */
};

struct column_def {
    /*
     * A string type has no character set yet, so that TYPE_TEXT may yet prove binary. The `length`
     * of a FORM_LARGE is the n of TEXT(n).
     */
    struct column column;
    struct collation_choice collation;
    bool *label_is_bytes; /* For each label: written as bytes in the column's character set. */
    bool says_null;       /* Nullable by its own words, not just by default. */
    const char *check;    /* Where a check belongs to the column, as in MariaDB. */
    bool first;
    const char *after;
};

struct part_def {
    const char *column; /* NULL for an expression. */
    const char *expression;
    uint32_t prefix;
    bool descending;
    bool is_period; /* `column` names a period, WITHOUT OVERLAPS. */
};

struct index_def {
    const char *name;
    enum index_kind kind;
    bool using_hash;
    struct part_def *parts;
    size_t part_count;
};

struct foreign_key_def {
    const char *name;
    const char *index_name;
    struct table_name parent;
    const char **columns, **parent_columns;
    size_t column_count, parent_column_count;
    enum fk_action on_delete, on_update;
};

enum action_kind {
    ACTION_ADD_COLUMN,       /* `column`. */
    ACTION_CHANGE_COLUMN,    /* `name`, `column`. */
    ACTION_DROP_COLUMN,      /* `name`. */
    ACTION_RENAME_COLUMN,    /* `name`, `new_name`. */
    ACTION_SET_DEFAULT,      /* `name`, `default_value`, which is NULL to drop it. */
    ACTION_SET_INVISIBLE,    /* `name`, `invisible`. */
    ACTION_ADD_INDEX,        /* `index`. */
    ACTION_DROP_INDEX,       /* `name`. */
    ACTION_RENAME_INDEX,     /* `name`, `new_name`. */
    ACTION_ADD_FOREIGN_KEY,  /* `foreign_key`. */
    ACTION_DROP_FOREIGN_KEY, /* `name`. */
    ACTION_ADD_CHECK,        /* `check`. */
    ACTION_DROP_CHECK,       /* `name`. */
    ACTION_SET_ENFORCED,     /* `name`, `enforced`. */
    ACTION_DROP_CONSTRAINT,  /* `name`: of a check, a foreign key or a unique index. */
    ACTION_ADD_PERIOD,       /* `period`. */
    ACTION_DROP_PERIOD,      /* `name`. */
};

struct action {
    enum action_kind kind;
    bool conditional; /* IF EXISTS or IF NOT EXISTS. */
    const char *name; /* Of what exists already. */
    union {
        struct column_def *column;
        struct index_def *index;
        struct foreign_key_def *foreign_key;
        struct check_constraint check;
        struct period period;
        const char *new_name;
        const char *default_value;
        bool invisible, enforced;
    };
};

struct partition_def {
    const char *name;
    const char *text; /* From the word PARTITION to the end of its options. */
};

enum partition_change {
    PARTITIONS_KEEP,
    PARTITIONS_DEFINE,   /* `scheme`, `count`, `subscheme`, `added`. */
    PARTITIONS_REMOVE,   /* The table ceases to be partitioned. */
    PARTITIONS_ADD,      /* `added`, or `count` more. */
    PARTITIONS_REPLACE,  /* `added`, perhaps none, take the place of `dropped`. */
    PARTITIONS_COALESCE, /* `count` fewer. */
};

struct partitions {
    enum partition_change change;
    const char *scheme;    /* Such as "PARTITION BY HASH (id)". */
    const char *subscheme; /* From SUBPARTITION BY up to the list. */
    uint32_t count;
    struct partition_def *added;
    size_t added_count;
    const char **dropped;
    size_t dropped_count;
};

enum toggle {
    TOGGLE_KEEP,
    TOGGLE_ON,
    TOGGLE_OFF,
};

enum partner_role {
    PARTNER_NONE,
    PARTNER_EXCHANGED, /* Trades its rows for a partition's. */
    PARTNER_CREATED,   /* A partition becomes this table. */
    PARTNER_ABSORBED,  /* This table becomes a partition. */
};

struct tree {
    /* The subjects; for RENAME, old and new names by turns. A database has no `name`. */
    struct table_name *names;
    size_t name_count;
    bool conditional; /* IF EXISTS or IF NOT EXISTS. */
    bool or_replace;
    bool rows_only;  /* An ALTER that leaves the definition alone. */
    bool rebuilds;   /* It has a clause, besides actions, for which the table is defined anew. */
    bool from_query; /* CREATE ... SELECT, whose columns the text does not give. */
    struct table_name new_name, like, partner;
    enum partner_role partner_role;
    struct action *actions;
    size_t action_count;
    struct collation_choice collation;  /* The default of the table or database. */
    struct collation_choice convert_to; /* For every column. */
    const char *engine, *comment;
    enum toggle versioning, sequence;
    struct partitions partitions;
};
