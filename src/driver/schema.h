/* Schema: all that a source defines, views and programs included, and the same for a target. */
#pragma once

#include "driver/convert.h"
#include "driver/endpoint.h"

/* In the order in which they can be created. */
enum definition_kind {
    DEFINITION_TABLE,
    DEFINITION_SEQUENCE,
    DEFINITION_FUNCTION,
    DEFINITION_PROCEDURE,
    DEFINITION_PACKAGE,
    DEFINITION_VIEW,
    DEFINITION_TRIGGER,
    DEFINITION_EVENT,
    DEFINITION_OTHER, /* What a dump creates besides, such as an account. */
};

struct view {
    const char *query;    /* As an expression is kept; see sql/expression.h. */
    const char **columns; /* New names for the query's, if it has a list of them. */
    size_t column_count;
    const char *check_option; /* "LOCAL", "CASCADED" or NULL. */
    bool as_invoker;
};

/* Whole numbers as text, since they may have 28 digits. */
struct sequence {
    const char *next, *step, *least, *most; /* The last two are NULL if there is no such bound. */
    bool cycles;
};

struct definition {
    enum definition_kind kind;
    struct name name; /* The source's. */
    /* The one that creates it. A table may have more, which `history` lists. */
    const struct statement *statement;
    const char *problem; /* Why it could not be read; then there is no statement. */
    const struct table *table;
    uint64_t counter; /* The number of a table's next new row, or 0. */
    struct view view;
    struct sequence sequence;
};

/* A zeroed list is empty and ready. */
struct definitions {
    struct arena arena;
    struct catalog catalog; /* Holds the tables, and the databases that are selected. */
    struct definition *items;
    size_t count;
    struct statement **history; /* Owns every statement, in the order in which they ran. */
    size_t history_count;
    struct fate *fates; /* Of what no target can be given, in the arena. */
    size_t fate_count;
};

const char *definition_kind_name(enum definition_kind kind);
/* After the stage, whose rules for tables hold for views too. */
struct name definition_target_name(const struct convert_target *target,
                                   const struct definition *definition);
/* Appends what follows the name in CREATE SEQUENCE, for 64 bits. False if it is past those. */
bool sequence_put_options(struct buf *out, const struct sequence *sequence);
/* Sorts them by kind, and each view after those that it reads. */
void definitions_sort(struct definitions *definitions);
void definitions_free(struct definitions *definitions);

struct schema_ops {
    /*
     * For a source: adds what is selected, from `conn` or else from the endpoint's files. A server
     * may leave the tables out if they are not wanted.
     */
    bool (*read)(void *conn, const struct endpoint *source, const struct selection *selection,
                 bool with_tables, struct definitions *out, struct error *err);
    /* For a target: adds the names of its collations. May be NULL. */
    bool (*collations)(void *conn, struct map *out, struct error *err);
    /* Adds a fate for each of the sorted definitions, and the steps for those that convert. */
    bool (*convert)(const struct convert_target *target, const struct definitions *definitions,
                    struct conversion *out, struct error *err);
    /* Appends a step as the database's own client reads it. */
    void (*put_step)(struct buf *out, const struct ddl_step *step);
    bool keeps_all; /* It speaks the source's dialect, so the source's own fates do not hold. */
};

/* A kind of database that a schema can be converted to. */
struct schema_dialect {
    const char *name;
    const char *title;
    unsigned oldest, usual;
    const struct schema_ops *ops;
    bool has_one_number; /* Its series are 15 and 16, not 8.0 and 8.4. */
};

/* "8.4.2" is 80402. `patch` stands in for a third number that is left out. */
unsigned schema_parse_version(const char *text, unsigned patch);
