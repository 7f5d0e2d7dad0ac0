#include "engine/parallel/matrix.h"

#include "base/mem.h"

#include <string.h>

enum {
    FIRST_SLOTS = 1024,
    RECENT_SHARES = 8,
};

/* Units that conflict form a tree, whose root is the earliest and holds the work of all. */
struct matrix_unit {
    uint32_t parent, work, part;
};

struct matrix_claim {
    uint64_t key;
    uint32_t unit; /* Plus one; 0 is a free slot. */
};

void matrix_add_unit(struct matrix *matrix)
{
    struct matrix_unit *unit = ARRAY_PUSH(matrix->units, matrix->unit_count);
    unit->parent = (uint32_t)matrix->unit_count - 1;
}

static uint32_t root_of(struct matrix *matrix, uint32_t unit)
{
    struct matrix_unit *units = matrix->units;
    while (units[unit].parent != unit)
        unit = units[unit].parent = units[units[unit].parent].parent;
    return unit;
}

static void weigh(struct matrix *matrix, uint32_t root, uint32_t work)
{
    matrix->units[root].work += work;
    matrix->knot = (uint32_t)size_max(matrix->knot, matrix->units[root].work);
}

static void join(struct matrix *matrix, uint32_t a, uint32_t b)
{
    a = root_of(matrix, a);
    b = root_of(matrix, b);
    uint32_t earlier = a < b ? a : b, later = a < b ? b : a;
    if (earlier == later)
        return;
    matrix->units[later].parent = earlier;
    weigh(matrix, earlier, matrix->units[later].work);
}

void matrix_add_work(struct matrix *matrix, uint32_t work)
{
    weigh(matrix, root_of(matrix, (uint32_t)matrix->unit_count - 1), work);
    matrix->work += work;
}

static struct matrix_claim *find_owner(const struct matrix *matrix, uint64_t key)
{
    size_t mask = matrix->owner_slots - 1, at = (key * 0x9e3779b97f4a7c15U >> 32) & mask;
    while (matrix->owners[at].unit && matrix->owners[at].key != key)
        at = (at + 1) & mask;
    return &matrix->owners[at];
}

static void grow(struct matrix *matrix)
{
    struct matrix_claim *old = matrix->owners;
    size_t old_slots = matrix->owner_slots;
    matrix->owner_slots = size_max(2 * old_slots, FIRST_SLOTS);
    matrix->owners = mem_alloc(matrix->owner_slots, sizeof *old);
    for (size_t i = 0; i < old_slots; i++) {
        if (old[i].unit)
            *find_owner(matrix, old[i].key) = old[i];
    }
    free(old);
}

void matrix_claim(struct matrix *matrix, uint64_t key)
{
    if (2 * matrix->owner_count >= matrix->owner_slots)
        grow(matrix);
    struct matrix_claim *owner = find_owner(matrix, key);
    if (owner->unit) {
        join(matrix, owner->unit - 1, (uint32_t)matrix->unit_count - 1);
    } else {
        *owner = (struct matrix_claim){key, (uint32_t)matrix->unit_count};
        matrix->owner_count++;
    }
}

void matrix_share(struct matrix *matrix, uint64_t key)
{
    /* Every row shares its table, so most of these repeat one just before. */
    for (size_t back = 1; back <= size_min(RECENT_SHARES, matrix->share_count); back++) {
        const struct matrix_claim *recent = &matrix->shares[matrix->share_count - back];
        if (recent->key == key && recent->unit == matrix->unit_count)
            return;
    }
    *ARRAY_PUSH(matrix->shares, matrix->share_count) =
        (struct matrix_claim){key, (uint32_t)matrix->unit_count};
}

/* Neighbours stay together, since they tend to write to the same pages. */
size_t matrix_divide(struct matrix *matrix, size_t most_parts)
{
    for (size_t i = 0; matrix->owner_count && i < matrix->share_count; i++) {
        const struct matrix_claim *owner = find_owner(matrix, matrix->shares[i].key);
        if (owner->unit)
            join(matrix, owner->unit - 1, matrix->shares[i].unit - 1);
    }
    uint64_t left = matrix->work, filled = 0;
    size_t count = 0;
    for (uint32_t i = 0; i < matrix->unit_count; i++) {
        struct matrix_unit *unit = &matrix->units[i];
        uint32_t root = root_of(matrix, i);
        if (root != i) {
            unit->part = matrix->units[root].part;
            continue;
        }
        /* A part is closed once half of the next tree would take it past its share. */
        if (!count || (count < most_parts && filled &&
                       (filled + unit->work / 2) * (most_parts - count + 1) >= left)) {
            left -= filled;
            filled = 0;
            count++;
        }
        unit->part = (uint32_t)count - 1;
        filled += unit->work;
    }
    return count;
}

size_t matrix_part(const struct matrix *matrix, size_t unit)
{
    return matrix->units[unit].part;
}

void matrix_clear(struct matrix *matrix)
{
    if (matrix->owner_count)
        memset(matrix->owners, 0, matrix->owner_slots * sizeof *matrix->owners);
    matrix->unit_count = matrix->owner_count = matrix->share_count = matrix->work = matrix->knot =
        0;
}

void matrix_free(struct matrix *matrix)
{
    free(matrix->units);
    free(matrix->owners);
    free(matrix->shares);
}
