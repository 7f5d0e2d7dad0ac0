/* What scripts/generate_weights.py reads from real servers, for collation.c. */
#pragma once

#include "base/mem.h"

enum {
    WEIGHT_LEVELS = 3
};

struct packed_weights {
    size_t size; /* Once inflated. */
    const char *base64;
};

struct weight_family {
    const char *name; /* Of the collation; without the character set if that is Unicode. */
    const struct packed_weights *levels[WEIGHT_LEVELS];
    const struct packed_weights *lower, *upper; /* Only of the characters that change. */
};

/* The last of each has no name. */
extern const struct weight_family weights_classic[], weights_uca0900[], weights_uca1400[];
