/*
 * The named readers of a store, for which it keeps what they have not read. Each has a file of one
 * CONSUMER frame, with its checkpoint, the time at which that was saved, and its name as the body.
 */
#pragma once

#include "store/store.h"

struct consumer {
    const char *name, *checkpoint;
    int64_t saved_us;
};

struct consumers {
    struct arena arena;
    struct consumer *items; /* By name. */
    size_t count;
};

/* Gives a descriptor that keeps others from using the name until it is closed; -1 on failure. */
int consumer_claim(const char *dir, const char *name, struct error *err);
/* Sets `*checkpoint`, for the caller to free; to NULL if the name is new. */
bool consumer_load(const char *dir, const char *name, char **checkpoint, struct error *err);
bool consumer_save(const char *dir, const char *name, const char *checkpoint, bool synced,
                   struct error *err);
/* Fails if there is no such consumer, or it is in use. */
bool consumer_forget(const char *dir, const char *name, struct error *err);
bool consumers_forget_all(const char *dir, struct error *err);

/* Fills a zeroed list, whose arena the caller frees even after a failure. */
bool consumers_list(const char *dir, struct consumers *out, struct error *err);
