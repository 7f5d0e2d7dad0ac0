/* A thread that reads batches from a source, passes them through the stage and queues them. */
#pragma once

#include "driver/driver.h"
#include "transform/stage.h"

struct pump_source {
    /* Fills an empty batch; setting its `last` ends the pump. */
    bool (*read)(void *self, struct batch *out, struct error *err);
    /* Makes a waiting `read` return. NULL if it never waits for long. */
    void (*interrupt)(void *self);
    void *self;
};

struct pump;

/* `stage` may be NULL. */
struct pump *pump_start(struct pump_source source, const struct stage *stage, size_t queue_bytes);
/* Ends the thread; the source is the caller's again. Accepts NULL. */
void pump_stop(struct pump *pump);

/*
 * Gives a reference to the next batch, or NULL if none comes within `timeout_ms`. Once the batches
 * before it are gone, it gives the source's failure.
 */
bool pump_next(struct pump *pump, int timeout_ms, struct batch **batch, struct error *err);
/* The same, but waits until there is a batch, or until the process is asked to stop. */
struct batch *pump_wait(struct pump *pump, struct error *err);
