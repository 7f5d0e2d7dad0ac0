/* --lossy: what to do with a value that the target cannot hold. */
#pragma once

#include "model/selection.h"
#include "model/table.h"

enum loss {
    LOSS_ZERO_DATE,
    LOSS_NUL,
    LOSS_ENCODING,
    LOSS_OVERFLOW,
    LOSS_PRECISION,
    LOSS_INVALID,
    LOSS_ORPHAN,
    LOSS_COUNT,
};

enum loss_policy {
    LOSS_STOP,
    LOSS_TO_NULL,
    LOSS_MEND,      /* Each kind has a word of its own for this, */
    LOSS_MEND_ELSE, /* and some a second way. */
    LOSS_POLICY_COUNT,
};

struct loss_kind {
    const char *name;
    const char *what; /* As a noun. */
    const char *policies[LOSS_POLICY_COUNT];
};

extern const struct loss_kind loss_kinds[LOSS_COUNT];

struct lossy_rule {
    struct pattern table;
    char *column; /* NULL for every column. */
    enum loss kind;
    enum loss_policy policy;
};

/* Zeroed, it stops at every loss. */
struct lossy {
    struct lossy_rule *rules;
    size_t count;
};

/* Adds [[DB.]TABLE.COLUMN:]KIND=POLICY, with the source's names. */
bool lossy_add(struct lossy *lossy, const char *text, struct error *err);
void lossy_free(struct lossy *lossy);
/* A rule that names the column wins; otherwise the last that matches. */
enum loss_policy lossy_policy(const struct lossy *lossy, struct name table, const char *column,
                              enum loss kind);
/* Whether a policy may put NULL into the column. It never does into one that identifies rows. */
bool lossy_gives_nulls(const struct lossy *lossy, struct name name, const struct table *table,
                       size_t column);
/* The policy that would settle a loss in that column, and the same as a rule. */
enum loss_policy lossy_propose(const struct table *table, size_t column, enum loss kind);
void lossy_put_proposal(struct buf *out, struct name name, const struct table *table, size_t column,
                        enum loss kind);
