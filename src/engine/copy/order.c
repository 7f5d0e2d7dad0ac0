#include "engine/copy/order.h"

#include "engine/apply/binding.h"

static size_t find_group(struct copy_item *items, size_t at)
{
    while (items[at].group != at)
        at = items[at].group = items[items[at].group].group;
    return at;
}

static int compare(const void *left, const void *right)
{
    const struct copy_item *a = left, *b = right;
    if (a->info->transactional != b->info->transactional)
        return a->info->transactional ? 1 : -1;
    if (a->group_bytes != b->group_bytes)
        return a->group_bytes < b->group_bytes ? -1 : 1;
    if (a->group != b->group)
        return a->group < b->group ? -1 : 1;
    return (a->info > b->info) - (a->info < b->info);
}

void copy_order(struct copy_item *items, size_t count)
{
    struct map by_name = {0};
    for (size_t i = 0; i < count; i++) {
        items[i].group = i;
        *map_slot_named(&by_name, items[i].info->table->db, items[i].info->table->name) = &items[i];
    }
    for (size_t i = 0; i < count; i++) {
        const struct table *table = items[i].info->table;
        for (const struct foreign_key *key = table->foreign_keys;
             key < table->foreign_keys + table->foreign_key_count; key++) {
            const struct copy_item *parent =
                map_get_named(&by_name, key->parent_db, key->parent_table);
            size_t own = find_group(items, i);
            if (parent && foreign_key_acts(key))
                items[own].group = find_group(items, (size_t)(parent - items));
        }
    }
    map_free(&by_name);
    for (size_t i = 0; i < count; i++) {
        items[i].group = find_group(items, i);
        items[items[i].group].group_bytes += items[i].info->bytes;
    }
    for (size_t i = 0; i < count; i++)
        items[i].group_bytes = items[items[i].group].group_bytes;
    if (count)
        qsort(items, count, sizeof *items, compare);
    for (size_t i = 0; i < count; i++)
        items[i].ends_group = i + 1 == count || items[i + 1].group != items[i].group;
}
