/* The latest transactions that have been read, by a hash of each. A zeroed one is ready. */
#pragma once

#include "base/map.h"

struct recent {
    struct map young, old;
    int64_t young_us, old_us; /* The latest commit in each. */
    int64_t forgotten_us;     /* It has all that were committed after this. */
};

static inline bool recent_has(const struct recent *recent, uint64_t hash)
{
    return map_get(&recent->young, &hash, sizeof hash) || map_get(&recent->old, &hash, sizeof hash);
}

/* It forgets nothing that was committed at or after `keep_us`. */
static inline void recent_add(struct recent *recent, uint64_t hash, int64_t time_us,
                              int64_t keep_us)
{
    enum {
        GENERATION = 50000
    };
    if (recent->young.count >= GENERATION && recent->old_us < keep_us) {
        struct map emptied = recent->old;
        map_clear(&emptied);
        *recent = (struct recent){emptied, recent->young, recent->young_us, recent->young_us,
                                  recent->old_us};
    }
    *map_slot(&recent->young, &hash, sizeof hash) = recent;
    recent->young_us = time_us > recent->young_us ? time_us : recent->young_us;
}

static inline void recent_free(struct recent *recent)
{
    map_free(&recent->young);
    map_free(&recent->old);
}
