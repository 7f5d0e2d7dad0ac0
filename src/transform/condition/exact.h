/* Integers and decimals, with no rounding. Any size compares; arithmetic has 38 digits. */
#pragma once

#include "base/buf.h"

struct exact {
    __int128 units; /* The number, times 10^scale. */
    unsigned scale;
    unsigned wide_len; /* If it does not fit, its text is all that there is. */
    const char *wide;
};

/* Reads [-+]digits[.digits], and borrows the text. False for anything else. */
bool exact_parse(const char *text, size_t len, struct exact *out);
void exact_put(struct buf *out, const struct exact *number);
double exact_to_double(const struct exact *number);
int exact_compare_scales(const struct exact *a, const struct exact *b);

static inline int exact_compare(const struct exact *a, const struct exact *b)
{
    if (a->scale != b->scale || a->wide || b->wide)
        return exact_compare_scales(a, b);
    return (a->units > b->units) - (a->units < b->units);
}

static inline bool exact_is_zero(const struct exact *number)
{
    return !number->wide && !number->units;
}

/*
 * Does one of + - * / %, or D for DIV, to `a`. No divisor may be zero. A quotient has as many
 * digits as MySQL works with. False if a number is too wide.
 */
bool exact_calculate(char operation, struct exact *a, struct exact b);
/* To that many fraction digits, with halves away from zero. */
void exact_round(struct exact *number, unsigned scale);
