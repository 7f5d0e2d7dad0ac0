#include "base/map.h"

#include "base/buf.h"

#include <xxhash.h>

static uint32_t *find(const struct map *map, uint64_t hash, const void *key, size_t len)
{
    size_t mask = map->slot_count - 1;
    for (size_t i = hash & mask;; i = (i + 1) & mask) {
        if (!map->slots[i])
            return &map->slots[i];
        const struct map_entry *entry = &map->entries[map->slots[i] - 1];
        if (entry->hash == hash && entry->key_len == len && memcmp(entry->key, key, len) == 0)
            return &map->slots[i];
    }
}

static void grow(struct map *map)
{
    map->slot_count = size_max(map->slot_count * 2, 16);
    map->entries = mem_resize(map->entries, map->slot_count / 2, sizeof *map->entries);
    free(map->slots);
    map->slots = mem_alloc(map->slot_count, sizeof *map->slots);
    for (size_t i = 0; i < map->count; i++) {
        const struct map_entry *entry = &map->entries[i];
        *find(map, entry->hash, entry->key, entry->key_len) = (uint32_t)i + 1;
    }
}

void *map_get(const struct map *map, const void *key, size_t len)
{
    if (!map->count)
        return NULL;
    uint32_t slot = *find(map, XXH3_64bits(key, len), key, len);
    return slot ? map->entries[slot - 1].value : NULL;
}

void **map_slot(struct map *map, const void *key, size_t len)
{
    if (map->count * 2 >= map->slot_count)
        grow(map);
    uint64_t hash = XXH3_64bits(key, len);
    uint32_t *slot = find(map, hash, key, len);
    if (!*slot) {
        map->entries[map->count++] = (struct map_entry){
            .key = arena_copy(&map->keys, key, len), .key_len = len, .hash = hash};
        *slot = (uint32_t)map->count;
    }
    return &map->entries[*slot - 1].value;
}

void map_clear(struct map *map)
{
    if (map->count * 16 < map->slot_count) { /* Cheaper than wiping mostly free slots. */
        map_free(map);
        return;
    }
    if (map->count)
        memset(map->slots, 0, map->slot_count * sizeof *map->slots);
    map->count = 0;
    arena_reset(&map->keys);
}

void map_free(struct map *map)
{
    free(map->entries);
    free(map->slots);
    arena_free(&map->keys);
    *map = (struct map){0};
}

static struct buf named_key(const char *db, const char *name)
{
    struct buf key = {0};
    buf_add(&key, db, strlen(db) + 1);
    buf_str(&key, name);
    return key;
}

void *map_get_named(const struct map *map, const char *db, const char *name)
{
    struct buf key = named_key(db, name);
    void *value = map_get(map, key.data, key.len);
    buf_free(&key);
    return value;
}

void **map_slot_named(struct map *map, const char *db, const char *name)
{
    struct buf key = named_key(db, name);
    void **slot = map_slot(map, key.data, key.len);
    buf_free(&key);
    return slot;
}
