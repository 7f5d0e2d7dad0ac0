/* Comparing UTF-8 text as a collation of MySQL or MariaDB does. Any thread may use these. */
#pragma once

#include "base/buf.h"
#include "transform/condition/weights/weights.h"

struct text {
    const char *bytes;
    size_t len;
};

/* Zeroed, it compares bytes. */
struct collator {
    bool by_character;
    bool pads; /* Trailing spaces do not count. */
    /* With no levels, each character weighs its code point. */
    const struct weights *levels[WEIGHT_LEVELS], *lower, *upper;
};

/* False if the collation's weights are not known. NULL is the name for bytes. */
bool collator_find(const char *name, struct collator *out);

/* These two set `*unknown` if the answer depends on a character whose weight is not known. */
int collator_compare(const struct collator *collator, struct text a, struct text b, bool *unknown);
bool collator_like(const struct collator *collator, struct text text, struct text pattern,
                   uint32_t escape, bool *unknown);

void collator_change_case(const struct collator *collator, struct text text, bool upper,
                          struct buf *out);
