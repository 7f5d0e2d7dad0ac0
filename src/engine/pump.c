#include "engine/pump.h"

#include "base/clock.h"
#include "base/queue.h"
#include "base/thread.h"

enum {
    STOP_POLL_MS = 100
};

struct pump {
    struct pump_source source;
    const struct stage *stage;
    struct queue *queue;
    pthread_t thread;
    atomic_bool finished;
    struct error failure; /* Read only after the queue has ended. */
};

static void *run(void *argument)
{
    struct pump *pump = argument;
    struct stage_pass pass = {pump->stage};
    for (bool more = true; more;) {
        struct batch *batch = batch_new();
        bool ok = pump->source.read(pump->source.self, batch, &pump->failure);
        ok = ok && (!pump->stage || stage_run(&pass, batch, &pump->failure));
        more = ok && !batch->last;
        if (ok && !more) {
            pump->finished = true;
            error_format(&pump->failure, ERROR_STOPPED, "the source has ended");
        }
        if (!ok || !queue_push(pump->queue, batch, batch_bytes(batch))) {
            batch_unref(batch);
            more = false;
        }
    }
    stage_pass_free(&pass);
    queue_close(pump->queue);
    return NULL;
}

struct pump *pump_start(struct pump_source source, const struct stage *stage, size_t queue_bytes)
{
    struct pump *pump = mem_alloc(1, sizeof *pump);
    pump->source = source;
    pump->stage = stage;
    pump->queue = queue_new(queue_bytes);
    thread_start(&pump->thread, run, pump);
    return pump;
}

static void release(void *batch)
{
    batch_unref(batch);
}

void pump_stop(struct pump *pump)
{
    if (!pump)
        return;
    queue_close(pump->queue);
    if (pump->source.interrupt && !pump->finished)
        pump->source.interrupt(pump->source.self);
    pthread_join(pump->thread, NULL);
    queue_free(pump->queue, release);
    free(pump);
}

bool pump_next(struct pump *pump, int timeout_ms, struct batch **batch, struct error *err)
{
    bool ended;
    *batch = queue_pop(pump->queue, timeout_ms, &ended);
    if (ended)
        *err = pump->failure;
    return !ended;
}

struct batch *pump_wait(struct pump *pump, struct error *err)
{
    struct batch *batch = NULL;
    while (!batch && stop_check(err) && pump_next(pump, STOP_POLL_MS, &batch, err))
        continue;
    return batch;
}
