/*
 * A hash map from byte strings to pointers, which remembers the order of first insertion. It
 * copies keys and does not own values. A zeroed map is empty and ready.
 */
#pragma once

#include "base/arena.h"

struct map_entry {
    const char *key; /* Followed by a NUL. */
    size_t key_len;
    uint64_t hash;
    void *value; /* Set it to NULL to remove the entry; loops over `entries` skip those. */
};

struct map {
    struct map_entry *entries;
    size_t count;
    uint32_t *slots; /* Index into `entries` plus one; zero is free. */
    size_t slot_count;
    struct arena keys;
};

void *map_get(const struct map *map, const void *key, size_t len);
/* The place of the key's value, which holds NULL if it is new. Valid until the next insertion. */
void **map_slot(struct map *map, const void *key, size_t len);
/* Empties the map and keeps its memory. */
void map_clear(struct map *map);
void map_free(struct map *map);

/* The same, keyed by a name in a database, such as a table's. */
void *map_get_named(const struct map *map, const char *db, const char *name);
void **map_slot_named(struct map *map, const char *db, const char *name);
