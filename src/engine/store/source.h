/*
 * A store as a change log. Its checkpoints are those of the source that was captured, so a consumer
 * can go from one to the other, and can start or stop between any two transactions.
 */
#pragma once

#include "driver/driver.h"
#include "store/store.h"

/* How a reader learns of the store's end. With no `wait`, it follows what has been synced. */
struct store_tide {
    /* Moves `end` on, waiting up to `timeout_ms` for that. Fails once it will never move. */
    bool (*wait)(void *context, struct store_end *end, int timeout_ms, struct error *err);
    void *context;
};

/* As capture_ops has them. `origin` is the table of the captured source. */
void *store_source_open(const char *dir, const struct capture_ops *origin,
                        const struct capture_request *request, struct store_tide tide,
                        struct error *err);
bool store_source_read(void *handle, struct batch *out, struct error *err);
void store_source_confirm(void *handle, const char *checkpoint);
void store_source_close(void *handle);
