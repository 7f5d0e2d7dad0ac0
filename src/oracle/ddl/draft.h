/* A statement that is being read, and the table that it is changing. For this folder. */
#pragma once

#include "oracle/ddl/expression.h"
#include "oracle/ddl/run.h"
#include "oracle/value/storage.h"
#include "oracle/value/types.h"

struct ddl_draft {
    struct lexer lexer;
    const struct ddl_setting *setting;
    struct catalog *catalog;
    struct ddl_result result;
    struct statement *statement;
    struct arena *arena; /* The table's while there is one, else the statement's. */
    const char *problem; /* After it, the lexer is at its end. */

    const struct table *before; /* NULL for a new table. */
    struct table *table;
    struct storage storage;
    uint32_t last_column_id;
    bool changes_table; /* Or its rows. */
};

/* Some of the statement's text. */
struct extract {
    const char *text;
    size_t len;
};

/* draft.c */

void ora_fail(struct ddl_draft *draft, const char *format, ...) PRINTF_LIKE(2, 3);
void ora_fail_here(struct ddl_draft *draft);
void ora_expect(struct ddl_draft *draft, const char *phrases);
/* Each of these gives empty names after a failure. */
const char *ora_name(struct ddl_draft *draft);
struct name ora_qualified(struct ddl_draft *draft);
/* Skips a token, or all that is between brackets or CASE and END. */
void ora_skip(struct ddl_draft *draft);
/* Skips to a comma, a closing bracket, the end or one of `stops`, which may be NULL. */
struct extract ora_skip_to(struct ddl_draft *draft, const char *stops);
/* Consumes brackets, and gives what is between them. */
struct extract ora_enclosed(struct ddl_draft *draft);
void ora_mention(struct ddl_draft *draft, enum mention_role role, struct name name);
/* Adds as partners the tables that refer to those mentioned, directly or through others. */
void ora_mention_children(struct ddl_draft *draft);
/* Says that something of the source will not reach a target. `member` may be NULL. */
void ora_leave_out(struct ddl_draft *draft, const char *kind, struct name name, const char *member,
                   const char *why);
/* NULL, having said so, if the expression cannot be kept. */
const char *ora_expression(struct ddl_draft *draft, struct extract text, const char *kind,
                           const char *member);

/* Begins to change a table of the catalogue. False if that lacks it, or has it as of later. */
bool ora_open(struct ddl_draft *draft, struct name name);
void ora_create(struct ddl_draft *draft, struct name name);
/* Puts the table into the catalogue, unless the statement has failed or changed nothing. */
void ora_close(struct ddl_draft *draft);
/* The target cannot repeat what the statement does to the rows. */
void ora_spoil_rows(struct ddl_draft *draft);
/* Lets the foreign keys of other tables follow a rename of the table or its column, or a drop. */
void ora_tell_children(struct ddl_draft *draft, struct name parent, struct name new_name,
                       const char *column, const char *new_column);

/* column.c */

/* Reads a list between brackets, or one element without them, of columns and constraints. */
void ora_add_elements(struct ddl_draft *draft);
void ora_modify_columns(struct ddl_draft *draft);
void ora_drop_column(struct ddl_draft *draft, const char *name, bool stays_stored);
void ora_drop_unused(struct ddl_draft *draft);
void ora_rename_column(struct ddl_draft *draft, const char *name, const char *new_name);

/* constraint.c */

extern const char ora_constraint_words[];
/* Reads one constraint. `column` is that in whose definition it stands, or NULL. */
void ora_add_constraint(struct ddl_draft *draft, const char *column);
/* From after DROP or DISABLE. */
void ora_drop_constraint(struct ddl_draft *draft);
void ora_rename_constraint(struct ddl_draft *draft, const char *name, const char *new_name);
/* From the bracket before its columns. */
void ora_add_index(struct ddl_draft *draft, const char *name, bool is_unique);
bool ora_drop_named(struct ddl_draft *draft, const char *name);
/* Drops the indexes and constraints that use a column, and renumbers those after it. */
void ora_forget_column(struct ddl_draft *draft, int column);

/* alter.c and object.c */

/* From after the table's name. */
void ora_alter(struct ddl_draft *draft, struct name name);
void ora_rename_table(struct ddl_draft *draft, struct name name, const char *new_name);
/* From after CREATE [OR REPLACE]: a view, a sequence, a program or anything else. */
void ora_create_object(struct ddl_draft *draft);

#define REMOVE_ITEM(items, count, at)                                                              \
    memmove(&(items)[at], &(items)[(at) + 1], (--(count) - (at)) * sizeof *(items))

static inline struct name ora_table_name(const struct ddl_draft *draft)
{
    return (struct name){draft->table->db, draft->table->name};
}
