/*
 * The one stage between a source and a sink. Copy, stream and verification all pass through it,
 * so they cannot disagree on which tables and rows there are, or on what they are called and hold.
 */
#pragma once

#include "model/batch.h"
#include "model/selection.h"
#include "transform/lossy.h"
#include "transform/row_key.h"
#include "transform/rules.h"
#include "transform/sieve.h"

#define STAGE_ALL_OPERATIONS ((1U << (CHANGE_READ + 1)) - 1)

struct rename {
    struct pattern from;
    char *db, *name; /* No `db` leaves it to the default. A * stands for what the one in `from`
                        matched. */
    bool merges;     /* Several tables may go to one. */
    bool has_star;   /* In `name`. */
};

/* Once built, any thread may use it. Zeroed, it passes everything unchanged. */
struct stage {
    struct selection selection;
    struct rename *renames;
    size_t rename_count;
    const char *target_db; /* Where the selected databases go, unless renamed. May be NULL. */
    bool lowers_names;     /* The target stores names in lower case. */
    struct row_key key;    /* If it has parts, only the rows that match pass. */
    /* What the target makes of a name that it cannot have. May be NULL. */
    struct name (*fit_name)(struct name name, struct arena *arena);
    struct lossy lossy;
    struct rules rules;
    /* As in the source's dialect_ops. May be NULL. */
    struct statement *(*restate)(const struct statement *statement);
};

/* Adds FROM=TO. A FROM with no database takes `default_db`, or else any. */
bool stage_add_rename(struct stage *stage, const char *rule, const char *default_db,
                      struct error *err);
/* The same for a FROM that may be a list, and whose tables may share a TO. */
bool stage_add_merge(struct stage *stage, const char *rule, const char *default_db,
                     struct error *err);
void stage_free(struct stage *stage);

/* The target's name for a table, or with a NULL `name` for a database. It lives in `arena`. */
struct name stage_rename(const struct stage *stage, struct name name, struct arena *arena);
/* The table as the target has it. The caller gets a reference. */
const struct table *stage_table(const struct stage *stage, const struct table *table);
/* Its two halves: new columns and keys, as in a statement that has passed; and the new name. */
const struct table *stage_reshape(const struct stage *stage, const struct table *table);
const struct table *stage_rename_table(const struct stage *stage, const struct table *table);
/*
 * Gives a statement's changes their new columns, and replaces it by one that says so. Tables keep
 * the source's names. If a target could not repeat its effect, its `fill` becomes FILL_ARBITRARY.
 */
bool stage_statement(const struct stage *stage, struct statement **statement, struct error *err);
/*
 * A statement with the settings of `model`, which it borrows, that makes the reshaped table `after`
 * out of `before`, or with NULL anew. NULL if there can be none.
 */
struct statement *stage_define(const struct stage *stage, const struct statement *model,
                               const struct table *before, const struct table *after);
/* Fails if the rules do not suit the table. */
bool stage_check_table(const struct stage *stage, const struct table *table, struct error *err);
/* After every table has been checked: fails for a rule that seems mistyped, or else only warns. */
bool stage_check_rules(const struct stage *stage, bool only_warns, struct error *err);

/* Whether it does any such thing at all. */
bool stage_renames(const struct stage *stage);
bool stage_transforms(const struct stage *stage);
/* False if it is sure that no table of these is merged. */
bool stage_may_merge(const struct stage *stage, const struct patterns *tables);
/* These take the source's table. */
bool stage_has_rules(const struct stage *stage, struct name table);
bool stage_merges_name(const struct stage *stage, struct name table);
bool stage_merges(const struct stage *stage, const struct table *table);
/* Whether any row or column is left out, changed or added. */
bool stage_alters_rows(const struct stage *stage, const struct table *table);
/* Whether the key has other values, columns or places; its values may then be secret too. */
bool stage_alters_key(const struct stage *stage, const struct table *table);
/* A bit for each change_kind that passes. */
unsigned stage_operations(const struct stage *stage, const struct table *table);
/* Fills a zeroed selection with every database of the target that a table may go to. */
void stage_target_scope(const struct stage *stage, struct selection *scope);
/* Appends text that is equal for two stages if they were given the same rules. */
void stage_describe(const struct stage *stage, struct buf *out);
/* Whether `text` describes a stage with these tables and names, whatever it does to their rows. */
bool stage_has_names_of(const struct stage *stage, const char *text);
/* Whether a statement has to do with what is selected. */
bool stage_concerns(const struct stage *stage, const struct statement *statement);

/* One thread's use of a stage. Zero all but `stage`. */
struct stage_pass {
    const struct stage *stage;
    struct map tables; /* By the serial of the source's table. */
    struct map shared; /* The tables that shards go to, by their stored form. */
    struct recipe_runner *runner;
    struct sieve sieve;
};

/*
 * Rewrites a batch that has not been handed on, and may leave it empty. The source has already left
 * out unselected rows. After a failure the batch must go no further.
 */
bool stage_run(struct stage_pass *pass, struct batch *batch, struct error *err)
    __attribute__((warn_unused_result));
void stage_pass_free(struct stage_pass *pass);
