/*
 * Expressions and queries as trees, read from the text that the schema keeps (see expression.h).
 * The tree says what the text says, with one spelling for each thing; what it means on some server
 * is for a dialect to work out. All of it lives in the arena that the parser was given.
 */
#pragma once

#include "base/arena.h"

enum {
    QUERY_MAX_NESTING = 256,
    QUERY_MAX_NODES = 1000000,
};

enum node_kind {
    NODE_NULL,
    NODE_NUMBER,   /* `text`, without a sign. TRUE and FALSE are 1 and 0. */
    NODE_STRING,   /* `text` and `len`; `qualifier` is the character set, if it names one. */
    NODE_BYTES,    /* `text` and `len`, from a hexadecimal or bit literal. */
    NODE_COLUMN,   /* `text`; `qualifier` is the table, if it names one. */
    NODE_STAR,     /* `qualifier` likewise. */
    NODE_CALL,     /* `text` is a function or an operator, in upper case: "CONCAT", "IS NULL". */
    NODE_CASE,     /* Conditions and results by turns, then the result of ELSE. */
    NODE_CAST,     /* To `text`, in upper case, with `length` and `scale`. */
    NODE_COLLATE,  /* `text` is the collation. */
    NODE_INTERVAL, /* `text` is the unit, in upper case. */
    NODE_QUERY,    /* `query`. */
};

struct nodes {
    struct node **items;
    size_t count;
};

struct ordering {
    struct node *value;
    bool descending;
};

struct window {
    const char *base; /* The named window that it builds on, or NULL. */
    struct nodes partition;
    struct ordering *order;
    size_t order_count;
    const char *frame; /* Standard keywords and whole numbers, or NULL. */
};

/*
 * "a NOT IN (b, c)" is NOT(IN(a, b, c)), and a row is a call of ROW. A keyword among a function's
 * arguments joins its name, as in "TRIM LEADING" and "TIMESTAMPDIFF DAY"; EXTRACT(DAY FROM d) is
 * DAY(d). The last argument of GROUP_CONCAT is its separator.
 */
struct node {
    enum node_kind kind;
    const char *text;
    size_t len;
    const char *qualifier; /* For a call: the database of a stored function. */
    struct nodes args;
    uint32_t length, scale;
    bool distinct;
    struct ordering *order; /* Within an aggregate. */
    size_t order_count;
    struct window *window;
    struct select *query;
    unsigned height;
    size_t weight; /* The nodes beneath it, of which a shared one counts each time. */
};

enum relation_kind {
    RELATION_TABLE, /* `db`, which may be NULL, and `name`. */
    RELATION_QUERY,
    RELATION_JOIN, /* Inner; without a condition, every pair. */
    RELATION_LEFT_JOIN,
    RELATION_RIGHT_JOIN,
};

struct names {
    const char **items;
    size_t count;
};

struct relation {
    enum relation_kind kind;
    const char *db, *name, *alias;
    struct select *query;
    struct names columns; /* New names for those of `query`. */
    bool lateral, natural;
    struct relation *left, *right;
    struct node *on;
    struct names shared; /* After USING. */
};

struct output {
    struct node *value;
    const char *name; /* The alias, or else what the server would call it. */
};

struct named_query {
    const char *name;
    struct names columns;
    struct select *query;
};

struct named_window {
    const char *name;
    struct window *window;
};

struct select {
    struct named_query *with;
    size_t with_count;
    bool recursive;
    /* "UNION", "UNION ALL", "EXCEPT" and so on; "" for `left` alone; NULL for a SELECT. */
    const char *combiner;
    struct select *left, *right;

    bool distinct;
    struct output *outputs;
    size_t output_count;
    struct relation *from;
    struct node *where, *having;
    struct nodes groups;
    bool rollup;
    struct named_window *windows;
    size_t window_count;

    struct ordering *order;
    size_t order_count;
    const char *limit, *offset; /* Digits, or NULL. */
};

/* Each gives NULL for text that it does not understand, and says where in `problem`. */
struct node *query_parse_expression(const char *text, struct arena *arena, const char **problem);
struct select *query_parse_select(const char *text, struct arena *arena, const char **problem);

bool node_is_call(const struct node *node, const char *name);
