/*
 * The one stage between a source and a sink. Copy, stream and verification all pass through it,
 * so they cannot disagree on which tables there are or on what they are called.
 */
#pragma once

#include "model/batch.h"
#include "model/selection.h"
#include "transform/lossy.h"
#include "transform/row_key.h"
#include "transform/sieve.h"

struct rename {
    struct pattern from;
    char *db, *name; /* No `db` leaves it to the default. A * stands for what the one in `from`
                        matched. */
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
};

/* Adds FROM=TO. A FROM with no database takes `default_db`, or else any. */
bool stage_add_rename(struct stage *stage, const char *rule, const char *default_db,
                      struct error *err);
void stage_free(struct stage *stage);

/* The target's name for a table, or with a NULL `name` for a database. It lives in `arena`. */
struct name stage_rename(const struct stage *stage, struct name name, struct arena *arena);
/* The table as the target has it. The caller gets a reference. */
const struct table *stage_table(const struct stage *stage, const struct table *table);
/* Fills a zeroed selection with every database of the target that a table may go to. */
void stage_target_scope(const struct stage *stage, struct selection *scope);
/* Appends text that is equal for two stages if they were given the same rules. */
void stage_describe(const struct stage *stage, struct buf *out);
/* Whether a statement has to do with what is selected. */
bool stage_concerns(const struct stage *stage, const struct statement *statement);

/* One thread's use of a stage. Zero all but `stage`. */
struct stage_pass {
    const struct stage *stage;
    struct map tables; /* What stage_table gave, by the serial of the source's table. */
    struct sieve sieve;
};

/* Rewrites a batch that has not been handed on. The source has already left out unselected rows. */
void stage_run(struct stage_pass *pass, struct batch *batch);
void stage_pass_free(struct stage_pass *pass);
