/*
 * What the files of this folder share. A condition is compiled to a tree of terms, each of which
 * has one sort of value, so that all conversions are settled before the first row.
 */
#pragma once

#include "transform/condition/collation.h"
#include "transform/condition/condition.h"
#include "transform/condition/exact.h"

enum sort {
    SORT_NULL, /* Never has a value. */
    SORT_EXACT,
    SORT_REAL,
    SORT_TEXT,     /* UTF-8; or bytes, if it has no collation. */
    SORT_DATETIME, /* `exact`, holding what datetime_pack gives. */
    SORT_TIME,     /* `exact`, in microseconds. */
    SORT_OPAQUE,   /* It can only be NULL or not. */
};

/* Where the collations of two texts differ, the firmer wins. */
enum firmness {
    FIRM_LITERAL,
    FIRM_COLUMN,
    FIRM_EXPLICIT,
};

union datum {
    struct exact exact;
    double real;
    struct text text;
};

/* A failure sticks, both while compiling and while testing a row. */
struct condition {
    const struct table *table;
    const struct term *root;
    struct arena arena;
    bool *reads, rounds;
    const struct cell *row;
    bool met_doubt, tries_other_reading; /* Of a zero date, which may count as NULL. */
    struct arena values;                 /* Of one row. */
    struct buf scratch;
    struct error failure;
};

/* Gives false for NULL. */
typedef bool (*evaluator)(const struct term *term, struct condition *self, union datum *out);

struct term {
    evaluator evaluate;
    enum sort sort;
    int code; /* For the evaluator: a column's number, or which operation it is. */
    struct term **args;
    size_t count;
    const struct type *type; /* Of a column. */
    bool is_constant;
    union datum constant;
    unsigned scale; /* Of an exact number, as the server would show it. */
    bool is_unordered;
    const char *collation;
    enum firmness firmness;
    const struct charset *charset; /* That it converts to. */
    struct collator collator;      /* If it compares texts or changes their case. */
};

static inline bool term_value(const struct term *term, struct condition *self, union datum *out)
{
    if (!term->is_constant)
        return term->evaluate(term, self, out);
    *out = term->constant;
    return term->sort != SORT_NULL;
}

static inline bool term_give_integer(union datum *out, __int128 value)
{
    out->exact = (struct exact){value};
    return true;
}

/* A function or an operator. `build` gets a term that has its arguments, and completes it. */
struct function {
    const char *names; /* Separated by |. */
    size_t least, most;
    void (*build)(struct condition *self, struct term *term);
    int code;
};

/* Each ends with one that has no names. */
extern const struct function logic_functions[], number_functions[], text_functions[];

/* condition.c. This gives false, and keeps only the first failure. */
bool term_fail(struct condition *self, const char *format, ...) PRINTF_LIKE(2, 3);
struct term *term_new(struct condition *self, evaluator evaluate, enum sort sort, struct term *arg);

/* logic.c. Tells each IS NULL beneath the root whether a zero date counts. */
void term_mark_null_tests(struct condition *self, struct term *term, bool is_negated, bool in_or);

/* texts.c */
void term_fail_on_character(struct condition *self, const struct term *term);

/* column.c */
struct term *term_of_column(struct condition *self, int column);
/* The same column as its text; an ENUM or SET as its number; a FLOAT(M,D) with all its digits. */
struct term *term_of_column_as(struct condition *self, const struct term *column, enum sort sort);

/* convert.c: each gives a term of the sort that its name says, or one that is always NULL. */
struct term *term_as_number(struct condition *self, struct term *term);
struct term *term_as_integer(struct condition *self, struct term *term);
struct term *term_as_real(struct condition *self, struct term *term);
struct term *term_as_text(struct condition *self, struct term *term);
struct term *term_as_bytes(struct condition *self, struct term *term);
struct term *term_as_time(struct condition *self, struct term *term, enum sort sort);
/* Makes texts of these, and gives `term` the collation that they have together. */
void term_join_texts(struct condition *self, struct term *term, struct term **args, size_t count);
void term_find_collator(struct condition *self, struct term *term);
/*
 * Gives all arguments the one sort in which the server would compare them. With `in_pairs`, a first
 * that is exact may be left to meet others that are real.
 */
void term_unify(struct condition *self, struct term *term, bool in_pairs);
/* Gives `term` and these, any of which may become its value, one sort. */
void term_blend(struct condition *self, struct term *term, struct term **args, size_t count);
/* Keeps what is in `scratch` until the next row. */
bool term_give_scratch(struct condition *self, union datum *out);
