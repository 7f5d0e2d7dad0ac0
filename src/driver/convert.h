/*
 * Convert: a source's schema as a target can have it. Nothing here does I/O, and every result
 * depends on the arguments alone, so that a restart comes to the same names and types. All tables
 * given here have passed the stage.
 */
#pragma once

#include "model/catalog.h"
#include "model/selection.h"
#include "model/statement.h"

/* One --type: the target's type for some columns, or for a type of the source. */
struct type_rule {
    struct pattern table;
    char *column;      /* NULL if the rule is for `source_type`. */
    char *source_type; /* As type_describe writes it, whole or without its brackets. */
    char *target_type; /* Only words, numbers and brackets, so that it is safe in SQL. */
};

struct type_rules {
    struct type_rule *items;
    size_t count;
};

/* Adds [DB.]TABLE.COLUMN=TYPE or SOURCE-TYPE=TYPE. */
bool type_rules_add(struct type_rules *rules, const char *text, struct error *err);
/* A rule that names the column wins; otherwise the last that matches. NULL if there is none. */
const struct type_rule *type_rules_find(const struct type_rules *rules, const struct table *table,
                                        const struct column *column);
void type_rules_free(struct type_rules *rules);

struct convert_target {
    const char *dialect; /* "mysql", "mariadb", "oceanbase" or "postgres". */
    unsigned version;    /* As 80402 or 101119; PostgreSQL's as 150004. */
    /* The names of the collations that a live target has. NULL goes by the version. */
    const struct map *collations;
    const struct type_rules *rules; /* May be NULL. */
    /*
     * Every table that the target has or will have; for a streamed statement, as they are after
     * it. A foreign key whose parent is not among them is not converted.
     */
    const struct catalog *tables;
    /* Whether a policy may put NULL into a column that the source has NOT NULL. May be NULL. */
    bool (*gains_nulls)(void *context, const struct table *table, const struct column *column);
    /* The stage's name for a table that a view or a program names. NULL leaves names alone. */
    struct name (*rename)(void *context, struct name name);
    void *context;
    bool for_script; /* The steps will be read by people and run once: leave out their guards. */
    const char *const *settings; /* Each KEY=VALUE of --format-option. */
    size_t setting_count;
};

/* What a value must look like in a target's column, and how it reads back. */
enum holder {
    HOLDER_LIKE_SOURCE, /* The target has the source's kinds of type, and describes its own. */
    HOLDER_INTEGER,     /* Signed, and `size` bytes wide. */
    HOLDER_DECIMAL,     /* `length` digits, `scale` of them a fraction; any, if `length` is 0. */
    HOLDER_FLOAT,       /* `size` is 4 or 8. */
    HOLDER_BOOLEAN,     /* For 0 and 1. */
    HOLDER_BITS,        /* Exactly `length` binary digits, the highest first. */
    HOLDER_DATE,        /* For this and the next two, only real dates from the year 1. */
    HOLDER_DATETIME,    /* For this and the next three, `scale` digits of fraction. */
    HOLDER_INSTANT,     /* With its zone. */
    HOLDER_DURATION,    /* [-]h:mm:ss.ffffff, with any number of hours. */
    HOLDER_TIME_OF_DAY, /* From 00:00:00 to 24:00:00. */
    /*
     * UTF-8 without NUL, of up to `length` characters unless that is 0. An ENUM or SET is its
     * labels as SELECT prints them, and an ENUM's error value is empty.
     */
    HOLDER_TEXT,
    HOLDER_BYTES,     /* The cell's own, or an ENUM's or SET's labels. */
    HOLDER_JSON,      /* Parsed: no \u0000, and keys, spaces and numbers may read back otherwise. */
    HOLDER_JSON_TEXT, /* Checked, and kept as it is given. It cannot be compared with =. */
    HOLDER_UUID,
    HOLDER_ADDRESS, /* IPv4 or IPv6. It may read back in another spelling. */
    HOLDER_OTHER,   /* A type of the user's choice: the target parses the value's text. */
};

struct target_column {
    const char *name; /* Not quoted. */
    const char *type; /* As the target spells it, fit for a cast. */
    enum holder holder;
    uint8_t size, scale;
    uint32_t length;
    bool nullable;
    bool computed;   /* The target generates it: leave it out of writes. */
    bool overridden; /* By --type, so that it may not hold every value. */
};

/* The type of the cells that such a column holds. It must not be HOLDER_LIKE_SOURCE. */
struct type convert_held_type(const struct target_column *column, const char *native);

/* Each phase needs those before it to have run, for every table. */
enum step_phase {
    STEP_TABLE,       /* Before the load. */
    STEP_KEY,         /* From here on, after the load. The index by which rows are found. */
    STEP_INDEX,       /* All other indexes. */
    STEP_CHECK,       /* Checks that every row of the source passes. */
    STEP_COMMENT,     /* Comments. */
    STEP_COUNTER,     /* Makes a column number new rows; put_counter says from where. */
    STEP_FOREIGN_KEY, /* Deferrable where the target can, and not yet tried on the old rows. */
    STEP_VALIDATE,    /* Tries a foreign key on the old rows, and so fails if there are orphans. */
    STEP_VIEW,        /* On PostgreSQL, a view stands in the way of changes to its columns. */
    STEP_CUTOVER,     /* What would alter or refuse the source's rows, such as triggers. */
};

/* One statement, without a final semicolon. Those of a table are safe to run again. */
struct ddl_step {
    enum step_phase phase;
    const char *object; /* As in the report. */
    const char *sql;
    const char *undo;     /* For an index or a constraint: drops it if it exists. Otherwise NULL. */
    const char *settings; /* Whole statements to run first on the same connection, or NULL. */
};

enum fidelity {
    FIDELITY_EXACT,
    FIDELITY_CHANGED,
    FIDELITY_NOT_CONVERTED,
};

/* What became of one object. */
struct fate {
    const char *kind;   /* "table", "column", "index", "foreign key", "view" and so on. */
    const char *object; /* Such as shop.orders.total. */
    enum fidelity fidelity;
    const char *note; /* How it changed, or why it was not converted. NULL if it is exact. */
};

/* A zeroed one is empty and ready. Each call adds steps and fates to those that it has. */
struct conversion {
    struct arena arena; /* Holds all of it. */
    /* Of the last table converted. There is a column for each of the source's, in that order. */
    struct name name;
    struct target_column *columns;
    struct ddl_step *steps;
    size_t step_count;
    struct fate *fates;
    size_t fate_count;
    /* Why a statement cannot be repeated exactly, as a predicate; then ignore the steps. */
    const char *recopy;
};

struct convert_ops {
    /* The target's name for a table, or with a NULL `name` for a database. */
    struct name (*name)(struct name name, struct arena *arena);
    /* The same for a column or a foreign key. */
    const char *(*column_name)(const char *name, struct arena *arena);
    /* Fails only if the target cannot have the table at all, or a --type does not suit it. */
    bool (*table)(const struct convert_target *target, const struct table *table,
                  struct conversion *out, struct error *err);
    /*
     * Repeats a statement on tables, or sets `recopy`. `changes` are the statement's own for the
     * tables that the target has, after the stage; their databases must exist. Run the steps in
     * the order given, in one transaction, less any of a phase that the job has not reached.
     * NULL if the target takes the source's own text, through put_ddl.
     */
    bool (*statement)(const struct convert_target *target, const struct statement *statement,
                      const struct table_change *changes, size_t change_count,
                      struct conversion *out, struct error *err);
    /*
     * After STEP_COUNTER: appends a statement by which the next new row is numbered above all that
     * the table has, and no lower than `at_least`. False if the table has no counter.
     */
    bool (*put_counter)(struct buf *out, const struct table *table, uint64_t at_least);
};

/* For converters. */

static inline struct name convert_rename(const struct convert_target *target, struct name name)
{
    return target->rename ? target->rename(target->context, name) : name;
}

/* What a time that is spelt as text loses in a type with microseconds and no zone, or NULL. */
const char *convert_time_difference(const struct type *type);

struct ddl_step *conversion_add_step(struct conversion *out, enum step_phase phase,
                                     const char *object, const char *format, ...) PRINTF_LIKE(4, 5);
/* Starts the fate on an object, as exact, and gives its name. `member` may be NULL. */
const char *conversion_begin(struct conversion *out, const char *kind, struct name name,
                             const char *member);
/* Adds to a fate, unless it says that already. */
void conversion_note_on(struct conversion *out, struct fate *fate, enum fidelity fidelity,
                        const char *note);
/* The same for the last one. */
void conversion_note(struct conversion *out, enum fidelity fidelity, const char *format, ...)
    PRINTF_LIKE(3, 4);
