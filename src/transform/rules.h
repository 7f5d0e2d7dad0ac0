/* What the user asks to be done to the rows and columns of tables, in the source's names. */
#pragma once

#include "model/selection.h"
#include "sql/query.h"
#include "transform/hook.h"

enum rule_kind {
    RULE_WHERE,
    RULE_OPERATIONS,
    RULE_KEEP,
    RULE_DROP,
    RULE_RENAME,
    RULE_MASK,
    RULE_HASH,
    RULE_ADD,
    RULE_HOOK,
};

/* What a masked, hashed or added column holds. */
enum filling {
    FILLING_CONSTANT,
    FILLING_FIRST, /* The first `shown` characters, then stars. */
    FILLING_LAST,
    FILLING_HASH,
    FILLING_DB,
    FILLING_TABLE,
    FILLING_OP, /* From here on it comes from the change, and not from the row. */
    FILLING_TS,
    FILLING_TXN,
    FILLING_POS,
};

/* A rule is about one column, or one pattern of them, however it was written. */
struct rule {
    enum rule_kind kind;
    struct patterns tables; /* None means all. */
    const char *column;     /* NULL if the rule is about rows. */
    bool is_pattern;
    const char *value; /* As it was written; for RULE_RENAME, the new name. */
    const struct node *condition;
    unsigned operations; /* A bit for each change_kind that passes. */
    enum filling filling;
    unsigned shown;
    struct type type; /* Of the filled column. A mask of NULL leaves the type alone. */
    struct cell constant;
    const struct row_hook *hook;
    void *context;
    atomic_bool is_met; /* It has applied to some table or column. */
};

/* Once built, any thread may use them. Zeroed, they change nothing. */
struct rules {
    struct arena arena;
    struct rule *items;
    size_t count;
    const char *key; /* For hashes. */
    size_t key_len;
    bool rounds_quotients; /* As in the source's profile. */
    bool needs_keys;       /* The target is a database, which finds rows by their key. */
    bool repeats_cascades; /* It must also do what foreign keys did and the log omits. */
    bool only_compares;    /* Columns that come from the change are left out. */
    bool were_checked;     /* By an earlier run, so a column that is missing has been dropped. */
};

/* Adds [TABLES:]VALUE, for any kind but RULE_HOOK. */
bool rules_add(struct rules *rules, enum rule_kind kind, const char *text, const char *default_db,
               struct error *err);
/* What follows the TABLES: of such a text. */
const char *rules_value(const char *text);
/* For the TABLES of `text`, whose value becomes part of the job's identity. Takes `context` over.
 */
bool rules_add_hook(struct rules *rules, const char *text, const char *default_db,
                    const struct row_hook *hook, void *context, struct error *err);
void rules_free(struct rules *rules);

/* The option that gives such a rule. */
const char *rule_option(const struct rule *rule);
/* The working tables of an online schema change follow the rules of the real one. */
bool rule_has_table(const struct rule *rule, struct name table, bool fold);
bool rule_has_column(const struct rule *rule, const char *column);
/* For such a table, the real one's name in `arena`; otherwise `name`. */
const char *rules_real_name(const char *name, struct arena *arena);

bool rules_have(const struct rules *rules, enum rule_kind kind);
/* Whether any value may be meant not to leave the source. */
bool rules_conceal(const struct rules *rules);
/* Equal for the same rules and key in any order. It gives away neither the key nor a literal. */
uint64_t rules_digest(const struct rules *rules);
