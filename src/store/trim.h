/* Retention: removes a store's oldest segments. Any process may, while others write and read. */
#pragma once

#include "store/store.h"

/* A segment goes if either rule says so, but never before every consumer has read it. */
struct store_retention {
    int64_t keep_s;       /* It was sealed longer ago than this. Negative for no such rule. */
    uint64_t limit_bytes; /* The store has reached this size. UINT64_MAX for no such rule. */
    bool by_hand;         /* Only then does size count in a store that has no consumers. */
    store_contains *contains;
};

struct store_trimmed {
    uint64_t segments, bytes;
    uint64_t segments_left, bytes_left;
    char *holder; /* The consumer that kept more from going, or NULL. The caller frees it. */
};

bool store_trim(const char *dir, const struct store_retention *rules, struct store_trimmed *out,
                struct error *err);

struct store_disk {
    uint64_t free_bytes, total_bytes;
};

/* Of the disk that `dir` is on, or would be on. */
struct store_disk store_measure_disk(const char *dir);
/* The size of the store's segments and indexes. */
uint64_t store_measure(const char *dir);
/* Half of the room that the store has to grow into, counting what it has taken. */
uint64_t store_default_limit(const char *dir);
