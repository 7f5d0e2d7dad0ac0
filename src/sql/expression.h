/*
 * Expressions as the schema keeps them: SQL text without comments, which reads the same whatever
 * the quoting rules of the statement that it came from, under a zeroed `lexer_rules`.
 */
#pragma once

#include "base/buf.h"
#include "sql/lexer.h"

/* The tokens from that of `from` to the last that `to` has consumed. */
const char *expression_between(const struct lexer *from, const struct lexer *to,
                               struct arena *arena);

void expression_quote_name(const char *name, struct buf *out);

/* Gives the new name of a column, or NULL to leave it. */
typedef const char *(*expression_visitor)(void *self, const char *name);

/*
 * Calls `visit` for each word or quoted name that may be a column's, and gives the expression with
 * those that it renamed. NULL gives NULL.
 */
const char *expression_visit_columns(const char *expression, expression_visitor visit, void *self,
                                     struct arena *arena);
