#include "format/dbweir/lanes.h"

#include "format/gaps.h"
#include "model/name.h"
#include "model/value.h"

#include <xxhash.h>

/* A foreign key may name its parent in another letter case. */
static uint32_t hash_name(struct lanes *lanes, const char *db, const char *name)
{
    db = name_lower(db, &lanes->arena);
    name = name_lower(name, &lanes->arena);
    return (uint32_t)XXH3_64bits_withSeed(name, strlen(name), XXH3_64bits(db, strlen(db)));
}

static uint32_t find_root(const struct lanes *lanes, uint32_t hash)
{
    for (const uint32_t *up; (up = map_get(&lanes->links, &hash, sizeof hash)) && *up != hash;)
        hash = *up;
    return hash;
}

static void point(struct lanes *lanes, uint32_t from, uint32_t to)
{
    *map_slot(&lanes->links, &from, sizeof from) = arena_copy(&lanes->arena, &to, sizeof to);
}

void lanes_link(struct lanes *lanes, const struct catalog *catalog)
{
    map_clear(&lanes->links);
    arena_reset(&lanes->arena);
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));) {
        for (size_t i = 0; i < table->foreign_key_count; i++) {
            const struct foreign_key *key = &table->foreign_keys[i];
            uint32_t child = find_root(lanes, hash_name(lanes, table->db, table->name));
            uint32_t parent = find_root(lanes, hash_name(lanes, key->parent_db, key->parent_table));
            point(lanes, child, child < parent ? child : parent);
            point(lanes, parent, child < parent ? child : parent);
        }
    }
}

/* Whether values that the key finds equal have the same bytes, trailing spaces apart. */
static bool is_exact(const struct table *table, const struct index_part *part)
{
    const struct type *type = &table->columns[part->column].type;
    if (part->prefix || type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return false;
    const char *ending = type->collation ? strrchr(type->collation, '_') : NULL;
    return type->kind != TYPE_TEXT || !type->charset ||
           (ending && strcmp(ending, "_bin") == 0 && type->charset->min_bytes == 1);
}

struct lane lanes_find(struct lanes *lanes, const struct table *table)
{
    uint32_t hash = hash_name(lanes, table->db, table->name);
    bool spreads = table->identity && !table->foreign_key_count && !table->versioned &&
                   !map_get(&lanes->links, &hash, sizeof hash);
    for (size_t i = 0; i < table->index_count; i++)
        spreads &= table->indexes[i].kind > INDEX_UNIQUE || &table->indexes[i] == table->identity;
    return (struct lane){find_root(lanes, hash), spreads};
}

uint32_t lanes_hash(struct lanes *lanes, struct lane lane, const struct table *table,
                    const struct cell *row, const struct cell *old)
{
    lanes->key.len = 0;
    for (size_t i = 0; lane.spreads && i < table->identity->part_count; i++) {
        const struct index_part *part = &table->identity->parts[i];
        const struct type *type = &table->columns[part->column].type;
        struct cell cell = *gaps_fill(row, old, (size_t)part->column);
        if (!is_exact(table, part))
            continue;
        while (type->kind == TYPE_TEXT && cell.len && cell.bytes[cell.len - 1] == ' ')
            cell.len--;
        value_pack(&lanes->key, type, &cell);
    }
    return lanes->key.len
               ? (uint32_t)XXH3_64bits_withSeed(lanes->key.data, lanes->key.len, lane.hash)
               : lane.hash;
}

void lanes_free(struct lanes *lanes)
{
    map_free(&lanes->links);
    arena_free(&lanes->arena);
    buf_free(&lanes->key);
}
