/* Which tables a job is about. Once built, any thread may ask. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "base/map.h"

/* Our own tables on a target begin with this, and are never selected. */
#define OWN_PREFIX "_dbweir"

/* A table, or with no `name` a database. */
struct name {
    const char *db, *name;
};

/* A `db.table` in which * stands for any text. Exact names have no wildcard, whatever they hold. */
struct pattern {
    char *db, *name;
    bool exact_db, exact_name;
};

struct patterns {
    struct pattern *items;
    size_t count;
};

/*
 * Adds a comma-separated list. A pattern with no database takes `default_db`, or else any.
 * Backticks quote a name that holds a dot, a comma or a star.
 */
bool patterns_parse(struct patterns *patterns, const char *list, const char *default_db,
                    struct error *err);
/* Appends the list as patterns_parse reads it. */
void patterns_put(struct buf *out, const struct patterns *patterns);
/* Adds every table of one database. */
void patterns_add_database(struct patterns *patterns, const char *db);
bool patterns_match(const struct patterns *patterns, const char *db, const char *name, bool fold);
bool pattern_matches(const struct pattern *pattern, const char *db, const char *name, bool fold);
void patterns_free(struct patterns *patterns);

struct selection {
    struct patterns include; /* None means every table outside the server's own databases. */
    struct patterns exclude;
    struct patterns parked; /* Left out for now; unlike `exclude`, no part of a job's identity. */
    struct patterns added;  /* By `job add`: selected, whatever the first two say. */
    const struct map *only; /* If set, the names that are in it, and no others. */
    bool fold;              /* The source ignores the letter case of names. */
};

bool selection_has_table(const struct selection *selection, const char *db, const char *name);
/* Whether a table of that database could be selected. */
bool selection_has_database(const struct selection *selection, const char *db);
/* Whether every selected table of that database is named without a wildcard. */
bool selection_is_explicit(const struct selection *selection, const char *db);
void selection_free(struct selection *selection);
