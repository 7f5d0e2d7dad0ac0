/*
 * One table as PostgreSQL will have it, in pieces that can be made one by one or compared with
 * those of another version. Working it out adds fates to `out`, whose arena holds it, but no steps.
 */
#pragma once

#include "postgres/ddl/translate.h"

/* An index, a check, a comment and so on. Foreign keys stand apart, since they join two tables. */
struct piece {
    struct ddl_step step;
    const char *definition; /* Equal for two pieces if one can stay in place of the other. */
    const char *kind;       /* "INDEX" or "SEQUENCE" if it is renamed with its table, else NULL. */
    const char *name;
};

struct column_layout {
    const char *quoted;
    const char *default_value, *generation; /* In the target's words, or NULL. */
};

struct layout {
    const struct convert_target *target;
    const struct table *table;
    struct conversion *out;
    struct arena *arena;
    struct name name;
    const char *quoted, *object;
    struct target_column *columns;
    struct column_layout *details;
    struct partition_layout *partitions; /* NULL unless the target's table has them. */
    struct piece *pieces;
    size_t piece_count;
    struct buf trigger; /* The statements that compute what PostgreSQL has no clause for. */
};

/* layout.c */

bool layout_build(struct layout *layout, const struct convert_target *target,
                  const struct table *table, struct conversion *out, struct error *err);
/* Adds the steps that create it, less its foreign keys. */
void layout_add_steps(const struct layout *layout, struct conversion *out);
/* Starts the fate of one of its members. */
void layout_begin(struct layout *layout, const char *kind, const char *member);
/* For the object whose fate was started last. */
struct piece *layout_add_piece(struct layout *layout, enum step_phase phase, const char *sql,
                               const char *undo, const char *definition);
/* `sql`, to be run only if the query of the target's catalogue that follows FROM finds no row. */
const char *layout_guard(const struct layout *layout, const char *sql, const char *format, ...)
    PRINTF_LIKE(3, 4);
const char *layout_add_constraint_sql(const struct layout *layout, const char *name,
                                      const char *definition);
const char *layout_drop_constraint_sql(const char *quoted_table, const char *name,
                                       struct arena *arena);
void layout_add_check(struct layout *layout, enum step_phase phase, const char *name,
                      const char *condition);
/* Adds a translation's caveats to the last fate, each after `lead`. */
void layout_note_caveats(struct conversion *out, const struct translator *translator,
                         const char *lead);

/* layout_column.c */

void layout_column(struct layout *layout, size_t at);
/* As in CREATE TABLE, with this default, which may be NULL. */
const char *layout_column_sql(const struct layout *layout, size_t at, const char *default_value);

/* layout_key.c */

void layout_index(struct layout *layout, const struct index *index);
/* Adds the fates and the steps of a table's foreign keys. */
void layout_foreign_keys(const struct convert_target *target, const struct table *table,
                         struct conversion *out);

/* layout_partition.c */

struct partition_layout {
    const char *scheme; /* From PARTITION BY on. */
    struct names statements;
};

void layout_partitions(struct layout *layout);
