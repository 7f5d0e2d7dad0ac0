/* What the two directions of a two-way job share. The second direction is `runs_back`. */
#pragma once

#include "engine/spec.h"

#include <pthread.h>

struct conflict_rule {
    struct patterns tables; /* None means all. */
    bool home_is_target;    /* The side that wins, if only a tie. */
    char *column;           /* The one whose highest value wins, or NULL. */
};

struct pair {
    struct conflict_rule *rules;
    size_t rule_count;
    const char *back_from;
    char *names[2]; /* Of each direction, as a job. */

    pthread_mutex_t lock;
    char *reached[2];        /* Under the lock: how far each direction has applied. */
    atomic_bool recorded[2]; /* It has recorded a conflict, perhaps not yet committed. */
    atomic_bool doubts[2];   /* There may be rows for it to compare again. */
};

struct pair *pair_new(const char *name);
void pair_free(struct pair *pair); /* Accepts NULL. */

/* Makes a spec that of the way back, but for its state directory. */
void pair_turn(struct spec *spec);
/* The directory of that direction, for the caller to free. */
char *pair_back_dir(const char *state_dir);

/* Adds [TABLES=]RULE. A table with no database takes `default_db`, or else any. */
bool pair_add_rule(struct pair *pair, const char *text, const char *default_db, struct error *err);
/* The last rule that names the table; else the last for all tables; else that SOURCE wins. */
const struct conflict_rule *pair_rule(const struct spec *spec, struct name table);
/* Gives the rule's column, or -1 if it has none. Fails if that cannot serve as a version. */
bool pair_find_version(const struct conflict_rule *rule, const struct table *table, int *column,
                       struct error *err);

/* Whether this direction leads away from the rule's home. */
static inline bool pair_leaves_home(const struct spec *spec, const struct conflict_rule *rule)
{
    return rule->home_is_target == spec->runs_back;
}
