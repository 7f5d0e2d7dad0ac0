/*
 * The next version of one table while it is worked out. As in the server, the clauses of an ALTER
 * do not run one after another: each refers to the old table, and they take effect together.
 * A draft borrows from the old table and the statement; draft_build gives a table that does not.
 */
#pragma once

#include "base/error.h"
#include "model/catalog.h"
#include "model/statement.h"
#include "sql/tree.h"

/* Where a column of the draft came from. */
struct origin {
    int old;                      /* Its number in the old table, or -1. */
    const struct column_def *def; /* NULL unless the statement defines it. */
};

struct draft {
    struct table table;
    struct origin *origins; /* One for each column. */
    const struct table *old;
    bool is_new;
    const char *converted; /* The collation of CONVERT TO. */
    const struct tree *tree;
    struct action *actions; /* The tree's, less those whose condition does not hold. */
    size_t action_count;
    const struct catalog *catalog;
    const struct statement_context *context;
    struct arena *arena;
    struct error *err;
};

/* draft.c */

/* Does the statement's tree to `old`, or to nothing. Gives an unsealed table, or NULL. */
struct table *draft_build(struct statement *statement, const struct table *old,
                          const struct catalog *catalog, struct error *err);
/* The first action of this kind on `name`, or NULL. */
const struct action *draft_find_action(const struct draft *draft, enum action_kind kind,
                                       const char *name);
/* Whether the table has something called `name` of the sort that `kind` adds. */
bool draft_table_has(const struct table *table, enum action_kind kind, const char *name);
/* NULL if it is not known. */
const char *draft_database_collation(const struct draft *draft, const char *db);
/* Fails as ERROR_DRIFT. */
bool draft_lacks_column(struct draft *draft, const char *name);

/* The steps, in their order. */
bool draft_columns(struct draft *draft);
bool draft_types(struct draft *draft);
bool draft_indexes(struct draft *draft);
bool draft_foreign_keys(struct draft *draft);
void draft_checks(struct draft *draft);
const char *draft_partitioning(struct draft *draft);

/* columns.c */

/* The number in the draft of a column of the old table, or -1 if it is gone. */
int draft_successor(const struct draft *draft, int old);
/* What a column of the subject is called afterwards; `name` itself if that does not change. */
const char *draft_new_column_name(const struct tree *tree, const char *name);
/* An expression of the old table, with the columns under their new names. */
const char *draft_carry_expression(struct draft *draft, const char *expression);

/* types.c */

/*
 * The collation that `choice` comes to. `inherited` stands in for what it leaves out, and `outer`
 * for DEFAULT; where the one that is needed is NULL, so is the result. Fails for an unknown name.
 */
bool draft_choose_collation(const struct draft *draft, const struct collation_choice *choice,
                            const char *inherited, const char *outer, const char **collation);
/* The most bytes that a value of a string type can have. */
uint64_t draft_max_bytes(const struct type *type);

/* key_size.c */

/* What a part takes in a key; UINT32_MAX if it has no bound. */
uint64_t draft_part_bytes(const struct type *type, uint32_t prefix);
/* Sets `hashed`, and may shorten parts. */
void draft_fit_key(const struct table *table, const struct statement_context *context,
                   struct index *index);

/* constraints.c */

/* Whether DROP CONSTRAINT means the index of this name, and not a check or a foreign key. */
bool draft_drops_index_as_constraint(const struct draft *draft, const char *name);
/* Renames an unsealed table, and the constraints that the server named after it. */
void draft_rename_table(struct table *table, struct table_name name,
                        const struct statement_context *context);
/* An unsealed copy, with the constraints that CREATE TABLE ... LIKE gives it. */
struct table *draft_copy_table(const struct table *model, struct table_name name,
                               const struct statement_context *context);
