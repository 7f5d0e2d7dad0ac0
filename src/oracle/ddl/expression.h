/*
 * Oracle's expressions and queries as the model keeps them: see sql/expression.h. Only what is
 * known to mean the same is translated.
 */
#pragma once

#include "model/catalog.h"
#include "model/statement.h"
#include "sql/lexer.h"

struct translation {
    struct arena *arena;
    const struct table *table; /* Whose columns it names; or for a view NULL, */
    const struct catalog *catalog;
    struct statement *view; /* which gets a mention for each table that is read. */
    const char *problem;
    unsigned depth;
    const char **own_names; /* That WITH has defined. */
    size_t own_name_count;
};

/* NULL, with a problem, if it cannot be translated. */
const char *oracle_translate(struct translation *translation, const char *text, size_t len);

/*
 * The same for a column's default, which may also give NULL with no problem. `*is_constant` says
 * whether every target fills old rows with the very value that Oracle does.
 */
const char *oracle_translate_default(struct translation *translation, const struct type *type,
                                     const char *text, size_t len, bool *is_constant);

/* For this folder. Consumes DATE '...' and its like, and gives YYYY-MM-DD hh:mm:ss[.f] or NULL. */
const char *oracle_take_time(struct lexer *lexer, struct arena *arena);
const char *oracle_neutral_string(const char *text, size_t len, struct arena *arena);
