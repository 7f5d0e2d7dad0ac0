/*
 * The conflict matrix: divides a run of units (transactions, or rows) into parts that may be
 * applied in any order, and so at once. Units that conflict go into one part, in their own order.
 * Keys are hashes: a collision only joins two parts that could have stayed apart. Free of I/O.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Zeroed, it is empty and ready. */
struct matrix {
    struct matrix_unit *units;
    size_t unit_count;
    struct matrix_claim *owners; /* A hash table of the exclusive claims. */
    size_t owner_count, owner_slots;
    struct matrix_claim *shares;
    size_t share_count;
    uint32_t work,
        knot; /* Of all units, and of the largest set that exclusive claims tie together. */
};

/* Starts the next unit, which the claims and the work that follow belong to. */
void matrix_add_unit(struct matrix *matrix);
void matrix_add_work(struct matrix *matrix, uint32_t work);
/* Conflicts with every other claim to the key. */
void matrix_claim(struct matrix *matrix, uint64_t key);
/* Conflicts only with matrix_claim. */
void matrix_share(struct matrix *matrix, uint64_t key);

/* Makes at most `most_parts` parts of about equal work, and gives their number. */
size_t matrix_divide(struct matrix *matrix, size_t most_parts);
/* After that, the part that a unit is in. */
size_t matrix_part(const struct matrix *matrix, size_t unit);

void matrix_clear(struct matrix *matrix);
void matrix_free(struct matrix *matrix);
