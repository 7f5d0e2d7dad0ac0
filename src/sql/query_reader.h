/*
 * What the parts of the query parser share. Failure sticks: after it there are no more tokens, so
 * every loop ends, and what is read is an empty stand-in rather than NULL.
 */
#pragma once

#include "sql/lexer.h"
#include "sql/query.h"

struct query_reader {
    struct lexer lexer;
    struct arena *arena;
    const char *problem;
    unsigned depth;
    unsigned tallest; /* The height of the tallest node so far, which bounds that of a query. */
};

/* query_reader.c */

void query_fail(struct query_reader *reader);
void query_expect(struct query_reader *reader, const char *phrases);
/* Counts a level of recursion, which the caller takes off `depth` again. Fails past the limit. */
void query_descend(struct query_reader *reader);
const char *query_name(struct query_reader *reader);
/* Consumes a keyword, and gives it in upper case. */
const char *query_keyword(struct query_reader *reader);
const char *query_digits(struct query_reader *reader);
struct node *query_node(struct query_reader *reader, enum node_kind kind, const char *text);
/* Gives `node`. */
struct node *query_add(struct query_reader *reader, struct node *node, struct node *arg);
/* `second` may be NULL. */
struct node *query_call(struct query_reader *reader, const char *name, struct node *first,
                        struct node *second);

static inline bool query_accept(struct query_reader *reader, const char *phrases)
{
    return lexer_accept(&reader->lexer, phrases);
}

static inline bool query_at(const struct query_reader *reader, const char *phrases)
{
    return lexer_at(&reader->lexer, phrases);
}

/* query_operator.c */

struct node *query_read_expression(struct query_reader *reader);
/* One without comparisons, so that it ends before IN or AND. */
struct node *query_read_arithmetic(struct query_reader *reader);

/* query_operand.c */

struct node *query_read_operand(struct query_reader *reader);
/* From after the opening parenthesis: a query, or expressions, as arguments of `node`. */
void query_read_list(struct query_reader *reader, struct node *node);

/* query_select.c */

struct select *query_read_select(struct query_reader *reader);
/* Whether the parentheses that have just been opened hold a query. */
bool query_at_select(const struct query_reader *reader);
/* ORDER BY, if the reader is at one. */
void query_read_order(struct query_reader *reader, struct ordering **order, size_t *count);
struct window *query_read_window(struct query_reader *reader);
