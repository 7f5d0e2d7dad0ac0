/*
 * MySQL's expressions and queries in PostgreSQL's words. MySQL converts between types unasked and
 * PostgreSQL does not, so each piece is given a sort, and every conversion is spelt out.
 * Failure sticks: after it, results are stand-ins.
 */
#pragma once

#include "driver/convert.h"
#include "sql/query.h"

enum sort {
    SORT_NULL,
    SORT_BOOLEAN,
    SORT_INTEGER, /* Of 64 bits at most, and signed. */
    SORT_DECIMAL,
    SORT_FLOAT,
    SORT_DATE,
    SORT_DATETIME,
    SORT_INSTANT,
    SORT_DURATION,
    SORT_TEXT,
    SORT_BYTES,
    SORT_JSON,
    SORT_OTHER,
};

struct term {
    const char *sql; /* Needs no further parentheses. */
    enum sort sort;
    unsigned scale;
    bool unrounded;          /* A quotient, with more digits than `scale`. */
    bool ignores_case, pads; /* How the source compares it. */
    const char *literal;     /* The text of a string or number that is written out. */
    const struct type *type; /* Of the column that it is, or NULL. */
};

/* A column that an expression can name. */
struct member {
    const char *table, *name;
    struct term term;
    bool hidden;   /* From a star. */
    bool shadowed; /* By the column of the same name that USING has joined it to. */
    /* No generated column may use it: it is one itself, or a policy may alter or round it. */
    bool unsure;
};

struct members {
    struct member *items;
    size_t count;
};

struct scope {
    struct scope *outer;
    struct members members;
    const struct select *select; /* Whose aliases may be used; NULL while they may not. */
    bool prefers_aliases;
    bool grouped; /* A column must be one of `groups`, or inside an aggregate. */
    struct names groups;
};

struct translator {
    const struct convert_target *target;
    struct arena *arena;
    struct scope *scope;
    const char *problem;
    struct names caveats; /* Cases in which the result differs from the source's. */
    bool unsure;          /* It is not known to give the source's result to the last bit. */
    bool mutable;         /* It depends on the clock or on a setting. */
    size_t work;
    /* For queries. */
    const char *default_db;
    const struct map *views;            /* The `struct members` of each view, by its staged name. */
    const struct common_table *commons; /* The innermost WITH query. */
};

/* translate.c */

/* A translator for expressions on the columns of `table`. */
struct translator translator_for(const struct convert_target *target, const struct table *table,
                                 struct arena *arena);
enum sort translate_sort_of(enum holder holder);
struct term translate_text(struct translator *translator, const char *expression);
struct term translate_node(struct translator *translator, const struct node *node);
/* Adds a table's columns under an alias, which may be NULL. */
void translate_add_table(struct translator *translator, struct members *members,
                         const struct table *table, const char *alias);
struct term translate_fail(struct translator *translator, const char *format, ...)
    PRINTF_LIKE(2, 3);
void translate_caveat(struct translator *translator, const char *caveat);
struct term translate_term(struct translator *translator, enum sort sort, const char *format, ...)
    PRINTF_LIKE(3, 4);
/* `list`, which may be NULL, then `separator` and `item`. */
const char *translate_join(struct translator *translator, const char *list, const char *separator,
                           const char *item);

/* translate_sort.c */

struct term translate_as(struct translator *translator, struct term term, enum sort sort);
struct term translate_as_number(struct translator *translator, struct term term);
/* In the widest type of its sort. */
struct term translate_widened(struct translator *translator, struct term term);
/* As a SELECT gives it: a truth value as 0 or 1, and a quotient rounded. */
struct term translate_as_result(struct translator *translator, struct term term);
/* Converts values that stand in for each other, as in CASE. Gives what they have in common. */
struct term translate_blend(struct translator *translator, struct term *terms, size_t count);
/* Converts values so that they compare as on the source. */
void translate_for_comparing(struct translator *translator, struct term *terms, size_t count,
                             bool orders);
struct term translate_cast(struct translator *translator, const struct node *node);

/* translate_operator.c and translate_function.c. The first is false if the call is no operator. */

bool translate_operator(struct translator *translator, const struct node *node, struct term *out);
struct term translate_function(struct translator *translator, const struct node *node);
struct term *translate_arguments(struct translator *translator, const struct node *node);

/* translate_time.c */

/* False if the call has nothing to do with an interval or with a format of dates. */
bool translate_time(struct translator *translator, const struct node *node, struct term *out);

/* translate_aggregate.c */

bool translate_is_aggregate(const struct node *node);
struct term translate_aggregate(struct translator *translator, const struct node *node);
/* The list after ORDER BY. */
const char *translate_order(struct translator *translator, const struct ordering *order,
                            size_t count);
const char *translate_window(struct translator *translator, const struct window *window);

/* translate_select.c */

/* Fills `columns` with the results' names and sorts. */
const char *translate_select(struct translator *translator, const struct select *select,
                             struct members *columns);
