#include "engine/apply/merge.h"

#include "model/value.h"

/* A key's row before the first change and after the last; NULL where there is none. */
struct net_row {
    const struct cell *old, *now;
};

static struct net_row *add_row(struct merge *merge, const struct cell *old)
{
    struct net_row *row = ARRAY_PUSH(merge->rows, merge->row_count);
    row->old = row->now = old;
    return row;
}

/* A key that has not been seen is taken to have the row that the change expects. */
static size_t find_row(struct merge *merge, const struct cell *cells, bool exists)
{
    merge->key.len = 0;
    value_pack_key(&merge->key, merge->binding->table, cells);
    void **slot = map_slot(&merge->by_key, merge->key.data, merge->key.len);
    if (!*slot) {
        add_row(merge, exists ? cells : NULL);
        *slot = (void *)(uintptr_t)merge->row_count; // NOLINT(performance-no-int-to-ptr)
    }
    return (uintptr_t)*slot - 1;
}

bool merge_add(struct merge *merge, const struct change *change)
{
    if (change->flags & CHANGE_PARTIAL || merge->binding->table->sequence)
        return false;
    if (change->kind == CHANGE_READ ||
        !merge->binding->merges) { /* Inserts can still go together. */
        if (!change->before)
            add_row(merge, NULL)->now = change->after;
        return !change->before;
    }
    size_t from = change->before ? find_row(merge, change->before, true) : SIZE_MAX;
    size_t to = change->after ? find_row(merge, change->after, false) : SIZE_MAX;
    if ((change->before && !merge->rows[from].now) ||
        (change->after && to != from && merge->rows[to].now))
        return false;
    if (change->before)
        merge->rows[from].now = NULL;
    if (change->after)
        merge->rows[to].now = change->after;
    return true;
}

enum difference {
    SAME,
    DIFFERS,
    DIFFERS_IN_A_KEY,
};

static enum difference compare(const struct binding *binding, const struct net_row *row,
                               bool *changed)
{
    enum difference difference = SAME;
    for (size_t i = 0; i < binding->table->column_count; i++) {
        const struct column *column = &binding->table->columns[i];
        if (column->generated || value_equal(&column->type, &row->old[i], &row->now[i]))
            continue;
        if (binding->unique[i])
            return DIFFERS_IN_A_KEY;
        changed[i] = true;
        difference = DIFFERS;
    }
    return difference;
}

void merge_split(struct merge *merge, struct bulk bulks[3])
{
    static const enum bulk_kind kinds[] = {BULK_DELETE, BULK_UPDATE, BULK_INSERT};
    const struct table *table = merge->binding->table;
    bool *changed = arena_zalloc(&merge->arena, table->column_count);
    const struct cell **lists[3];
    for (size_t i = 0; i < 3; i++) {
        lists[i] = arena_alloc(&merge->arena, merge->row_count * sizeof(const struct cell *));
        bulks[i] = (struct bulk){kinds[i], table, lists[i], 0, changed};
    }
    for (const struct net_row *row = merge->rows; row < merge->rows + merge->row_count; row++) {
        enum difference difference =
            row->old && row->now ? compare(merge->binding, row, changed) : DIFFERS_IN_A_KEY;
        if (difference == DIFFERS)
            lists[1][bulks[1].row_count++] = row->now;
        if (difference == DIFFERS_IN_A_KEY && row->old)
            lists[0][bulks[0].row_count++] = row->old;
        if (difference == DIFFERS_IN_A_KEY && row->now)
            lists[2][bulks[2].row_count++] = row->now;
    }
}

void merge_clear(struct merge *merge)
{
    merge->row_count = 0;
    map_clear(&merge->by_key);
    arena_free(&merge->arena);
}

void merge_free(struct merge *merge)
{
    map_free(&merge->by_key);
    arena_free(&merge->arena);
    buf_free(&merge->key);
    free(merge->rows);
}
