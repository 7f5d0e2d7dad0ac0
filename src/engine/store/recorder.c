#include "engine/store/recorder.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/pump.h"
#include "engine/retry.h"
#include "engine/store/label.h"
#include "engine/store/watch.h"

#define QUEUE_BYTES (2 * MIB)

enum {
    CHORE_MS = 1000,
    PAUSE_POLL_MS = 100,
    PAUSE_NOTICE_MS = 30000,
    UNHURRIED_BEAT_US = 100000,
};

struct recorder {
    struct recorder_plan plan;
    const struct capture_ops *ops;
    struct arena arena;
    struct store_options options;
    struct store_writer *writer;
    pthread_t thread, syncer;
    bool started;

    /* The recording thread's. */
    struct retry retry;
    struct watch watch;
    void *capture;
    int64_t chores_ms, pause_noticed_ms, beat_us;
    bool paused, gave_up_waiting;
    enum recorder_state blame; /* Set by a failure that no new connection can cure. */

    pthread_mutex_t lock;
    pthread_cond_t moved, ending;
    bool reading, stopping; /* While it is reading, `capture` may be interrupted. */
    bool unattended;
    enum recorder_state state;
    struct error failure;
};

/* Gives false once the time has passed. The caller holds the lock. */
static bool await(struct recorder *self, pthread_cond_t *event, int64_t deadline_ms)
{
    struct timespec deadline = {deadline_ms / 1000, deadline_ms % 1000 * 1000000};
    return pthread_cond_timedwait(event, &self->lock, &deadline) == 0;
}

static bool is_stopping(struct recorder *self)
{
    pthread_mutex_lock(&self->lock);
    bool stopping = self->stopping;
    pthread_mutex_unlock(&self->lock);
    return stopping || stop_requested();
}

static void announce_move(struct recorder *self)
{
    pthread_mutex_lock(&self->lock);
    pthread_cond_broadcast(&self->moved);
    pthread_mutex_unlock(&self->lock);
}

static bool pause_for_room(void *context, const struct error *why)
{
    struct recorder *self = context;
    int64_t now_ms = clock_steady_ms();
    if (!self->pause_noticed_ms || now_ms - self->pause_noticed_ms >= PAUSE_NOTICE_MS) {
        log_warn("capture is paused: %s; %s", why->message, why->hint);
        self->pause_noticed_ms = now_ms;
        self->paused = true;
    }
    announce_move(self); /* There may be a new segment, which lets a reader release the last. */
    watch_tick(&self->watch, store_checkpoint(self->writer));
    pthread_mutex_lock(&self->lock);
    if (!self->stopping)
        await(self, &self->ending, now_ms + PAUSE_POLL_MS);
    pthread_mutex_unlock(&self->lock);
    self->gave_up_waiting = is_stopping(self);
    return !self->gave_up_waiting;
}

static bool blame_store(struct recorder *self, struct error *err)
{
    self->blame = self->gave_up_waiting ? RECORDER_FAILED : RECORDER_STORE_FAILED;
    if (self->gave_up_waiting)
        error_format(err, ERROR_STOPPED, "capture was stopped");
    return false;
}

/*
 * A heartbeat may have lain in a buffer while we were busy. One that we had to wait for was sent
 * after the one before it had been read, so the source had nothing newer at that earlier time.
 */
static void note_heartbeat(struct recorder *self, const struct txn *beat, bool alone)
{
    if (alone && self->beat_us && beat->time_us - self->beat_us >= UNHURRIED_BEAT_US)
        store_note_idle(self->writer, self->beat_us);
    self->beat_us = beat->time_us;
    watch_note_idle(&self->watch);
}

static bool take(struct recorder *self, struct batch *batch, struct error *err)
{
    if (!self->plan.hooks.admit(self->plan.hooks.context, batch, err)) {
        self->blame = RECORDER_FAILED;
        return false;
    }
    const struct txn *beat = NULL;
    if (batch->change_count && batch->changes[batch->change_count - 1].kind == CHANGE_HEARTBEAT)
        beat = batch->changes[--batch->change_count].txn;
    const char *held = store_checkpoint(self->writer);
    bool is_news = batch->change_count || batch->edit_count ||
                   (batch->checkpoint && (!held || strcmp(held, batch->checkpoint) != 0));
    if (is_news && !store_append(self->writer, batch, err))
        return blame_store(self, err);
    if (self->paused)
        log_info("capture carries on");
    self->paused = false;
    if (is_news)
        self->beat_us = 0;
    if (beat)
        note_heartbeat(self, beat, !is_news);
    if (beat || batch->change_count || !held)
        retry_note_success(&self->retry);
    announce_move(self);
    return true;
}

/* A source that keeps its log for us may drop what has been synced here. */
static void confirm(struct recorder *self)
{
    struct store_survey survey = {0};
    struct error unreadable; /* The next write or sync will tell. */
    if (self->ops->confirm && store_survey(self->plan.dir, NULL, &survey, &unreadable))
        self->ops->confirm(self->capture, survey.last);
    arena_free(&survey.arena);
}

static bool do_chores(struct recorder *self, struct error *err)
{
    if (clock_steady_ms() - self->chores_ms < CHORE_MS || !store_checkpoint(self->writer))
        return true;
    self->chores_ms = clock_steady_ms();
    confirm(self);
    watch_tick(&self->watch, store_checkpoint(self->writer));
    return store_tend(self->writer, err) || blame_store(self, err);
}

static bool consume(struct recorder *self, struct pump *pump, struct error *err)
{
    for (bool ended = false; !ended;) {
        struct batch *batch = NULL;
        if (is_stopping(self))
            return error_set(err, ERROR_STOPPED, "capture was stopped");
        if (!pump_next(pump, CHORE_MS, &batch, err))
            return false;
        bool ok = (!batch || take(self, batch, err)) && do_chores(self, err);
        ended = batch && batch->last;
        batch_unref(batch);
        if (!ok)
            return false;
    }
    return true;
}

static void set_reading(struct recorder *self, bool reading)
{
    pthread_mutex_lock(&self->lock);
    self->reading = reading;
    pthread_cond_broadcast(&self->moved);
    pthread_mutex_unlock(&self->lock);
}

static bool attempt(struct recorder *self, struct error *err)
{
    if (!store_rewind(self->writer, err))
        return blame_store(self, err);
    struct capture_request request = spec_capture_request(self->plan.spec);
    request.checkpoint = mem_strdup(store_checkpoint(self->writer));
    request.catalog = store_catalog(self->writer);
    self->plan.hooks.prepare(self->plan.hooks.context, &request);
    self->capture = self->ops->open(&request, err);
    bool ok = self->capture != NULL;
    if (ok) {
        struct pump_source source = {self->ops->read, self->ops->interrupt, self->capture};
        struct pump *pump = pump_start(source, NULL, QUEUE_BYTES);
        set_reading(self, true);
        ok = consume(self, pump, err);
        set_reading(self, false);
        pump_stop(pump);
        if (self->ops->confirm && store_sync(self->writer, &(struct error){0}))
            confirm(self);
        self->ops->close(self->capture);
    }
    free((char *)request.checkpoint);
    return ok;
}

/* The first outcome stands. */
static void finish(struct recorder *self, enum recorder_state state, const struct error *err)
{
    pthread_mutex_lock(&self->lock);
    if (self->state == RECORDER_RUNNING) {
        self->state = state;
        self->failure = *err;
        if (self->unattended && state != RECORDER_ENDED && err->kind != ERROR_STOPPED)
            log_warn("capture has stopped: %s", err->message);
    }
    self->stopping = true;
    if (self->reading && self->ops->interrupt)
        self->ops->interrupt(self->capture);
    pthread_cond_broadcast(&self->moved);
    pthread_cond_broadcast(&self->ending);
    pthread_mutex_unlock(&self->lock);
}

static void *record(void *argument)
{
    struct recorder *self = argument;
    struct error err = {0};
    bool ok;
    while (!(ok = attempt(self, &err)) && !self->blame && !is_stopping(self) &&
           retry_again(&self->retry, &err) && !is_stopping(self))
        continue;
    if (!ok && !self->blame)
        stop_check(&err);
    finish(self, ok ? RECORDER_ENDED : self->blame ? self->blame : RECORDER_FAILED, &err);
    return NULL;
}

/* One sync covers all that was written while the last one ran. */
static void *keep_synced(void *argument)
{
    struct recorder *self = argument;
    struct store_end end = {0};
    struct error err;
    while (recorder_wait(self, &end, CHORE_MS, &err) == RECORDER_RUNNING) {
        if (!store_sync(self->writer, &err)) {
            finish(self, RECORDER_STORE_FAILED, &err);
            break;
        }
        pthread_mutex_lock(&self->lock);
        if (!self->stopping)
            await(self, &self->ending, clock_steady_ms() + self->plan.sync_pause_ms);
        pthread_mutex_unlock(&self->lock);
    }
    return NULL;
}

enum recorder_state recorder_wait(struct recorder *self, struct store_end *end, int timeout_ms,
                                  struct error *err)
{
    int64_t deadline_ms = clock_steady_ms() + timeout_ms;
    struct store_end known = *end;
    bool moved;
    pthread_mutex_lock(&self->lock);
    do {
        *end = store_written(self->writer);
        moved = memcmp(end, &known, sizeof known) != 0;
    } while (!moved && !self->state && timeout_ms && await(self, &self->moved, deadline_ms));
    enum recorder_state state = moved ? RECORDER_RUNNING : self->state;
    if (state > RECORDER_ENDED)
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return state;
}

enum recorder_state recorder_join(struct recorder *self, int timeout_ms, struct error *err)
{
    pthread_mutex_lock(&self->lock);
    if (!self->state && timeout_ms)
        await(self, &self->ending, clock_steady_ms() + timeout_ms);
    enum recorder_state state = self->state;
    if (state > RECORDER_ENDED)
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return state;
}

bool recorder_await_source(struct recorder *self, struct error *err)
{
    pthread_mutex_lock(&self->lock);
    while (!self->reading && !self->state)
        pthread_cond_wait(&self->moved, &self->lock);
    bool ok = self->state <= RECORDER_ENDED;
    if (!ok)
        *err = self->failure;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

void recorder_set_unattended(struct recorder *self, bool unattended)
{
    pthread_mutex_lock(&self->lock);
    self->unattended = unattended;
    pthread_mutex_unlock(&self->lock);
}

struct recorder *recorder_open(const struct recorder_plan *plan, struct error *err)
{
    const struct spec *spec = plan->spec;
    struct recorder *self = mem_alloc(1, sizeof *self);
    *self = (struct recorder){*plan, spec->source.driver->capture};
    self->options = (struct store_options){
        .label = label_of(spec, &self->arena),
        .retention = {plan->keep_s, spec->store_limit_bytes, spec->store_is_served,
                      self->ops->contains},
        .compresses = spec->store_compresses,
        .afresh = plan->afresh,
        .wait = pause_for_room,
        .context = self,
    };
    self->options.label.identity = arena_strdup(&self->arena, plan->identity);
    if (!spec->store_limit_bytes)
        self->options.retention.limit_bytes = store_default_limit(plan->dir);
    self->retry = (struct retry){spec->retry_for_s, .armed = true};
    self->watch = watch_of(&spec->source);

    pthread_condattr_t attributes;
    pthread_condattr_init(&attributes);
    pthread_condattr_setclock(&attributes, CLOCK_MONOTONIC);
    pthread_cond_init(&self->moved, &attributes);
    pthread_cond_init(&self->ending, &attributes);
    pthread_condattr_destroy(&attributes);
    pthread_mutex_init(&self->lock, NULL);
    self->writer = store_open(plan->dir, &self->options, err);
    if (self->writer)
        return self;
    recorder_close(self, err);
    return NULL;
}

struct store_writer *recorder_writer(struct recorder *self)
{
    return self->writer;
}

void recorder_start(struct recorder *self)
{
    self->started = true;
    self->chores_ms = clock_steady_ms();
    thread_start(&self->thread, record, self);
    thread_start(&self->syncer, keep_synced, self);
}

bool recorder_close(struct recorder *self, struct error *err)
{
    if (!self)
        return true;
    if (self->started) {
        finish(self, RECORDER_ENDED, &(struct error){0});
        pthread_join(self->thread, NULL);
        pthread_join(self->syncer, NULL);
    }
    bool ok = !self->writer || store_sync(self->writer, err);
    store_close(self->writer);
    pthread_cond_destroy(&self->moved);
    pthread_cond_destroy(&self->ending);
    pthread_mutex_destroy(&self->lock);
    arena_free(&self->arena);
    free(self);
    return ok;
}
