#include "engine/fan/tap.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/store/source.h"

#include <errno.h>

enum {
    JOIN_CHECK_MS = 200
};

/* One reading of the log. Only one of `stored` and `direct` is set. */
struct reading {
    struct tap *tap;
    const struct capture_request *asked;
    struct capture_request request;
    struct endpoint source; /* With the real driver. */
    char *place;            /* At which it has joined the store. */
    void *stored, *direct;
    int64_t checked_ms;
};

static bool is_filled(const struct trunk *trunk)
{
    return recorder_join(trunk->recorder, 0, &(struct error){0}) == RECORDER_RUNNING;
}

bool trunk_serves(const struct trunk *trunk, const char *checkpoint)
{
    bool (*contains)(const char *, const char *) = trunk->origin->capture->contains;
    struct store_end written = store_written(recorder_writer(trunk->recorder));
    struct store_survey survey = {0};
    bool serves = is_filled(trunk) &&
                  store_survey(trunk->dir, &written, &survey, &(struct error){0}) && survey.last &&
                  contains(checkpoint, survey.first) &&
                  (contains(survey.last, checkpoint) || contains(checkpoint, survey.last));
    arena_free(&survey.arena);
    return serves;
}

static bool await_more(void *context, struct store_end *end, int timeout_ms, struct error *err)
{
    const struct trunk *trunk = context;
    return recorder_wait(trunk->recorder, end, timeout_ms, err) == RECORDER_RUNNING ||
           (stop_check(err) && error_set(err, ERROR_RETRY, "the shared capture has ended"));
}

static void *open_store(struct reading *self, struct error *err)
{
    struct trunk *trunk = self->tap->trunk;
    return store_source_open(trunk->dir, trunk->origin->capture, &self->request,
                             (struct store_tide){await_more, trunk}, err);
}

/* Whatever is wrong with the store, the source still has the log. */
static bool leave_store(struct reading *self, struct error *err)
{
    bool was_trimmed = err->kind == ERROR_PURGED || err->code == ENOENT;
    if (!was_trimmed && err->kind != ERROR_CORRUPT && err->kind != ERROR_SYSTEM)
        return false;
    self->tap->shuns_store |= !was_trimmed;
    return error_set(err, ERROR_RETRY, "%s; this target will read the source itself",
                     was_trimmed ? "the shared store no longer has what comes next" : err->message);
}

static void reading_close(void *handle)
{
    struct reading *self = handle;
    if (self->stored)
        store_source_close(self->stored);
    if (self->direct)
        self->source.driver->capture->close(self->direct);
    free(self->place);
    free(self);
}

static bool begins_with_store(const struct trunk *trunk, const struct capture_request *request)
{
    return request->from && trunk->from && strcmp(request->from, trunk->from) == 0 &&
           trunk->first && trunk_serves(trunk, trunk->first);
}

static void *reading_open(const struct capture_request *request, struct error *err)
{
    struct tap *tap = (struct tap *)request->source->driver;
    struct reading *self = mem_alloc(1, sizeof *self);
    *self = (struct reading){tap, request, *request, *request->source};
    self->source.driver = tap->trunk->origin;
    self->request.source = &self->source;
    self->request.reader_id = 0; /* The shared capture has the one that was asked for. */
    tap->shuns_store |= request->selection->added.count > 0; /* The store lacks those tables. */
    if (!tap->shuns_store && (request->checkpoint ? trunk_serves(tap->trunk, request->checkpoint)
                                                  : begins_with_store(tap->trunk, request))) {
        /* As a pos, so that it fails if the store is trimmed meanwhile. */
        if (!request->checkpoint) {
            struct buf pos = {0};
            tap->trunk->origin->capture->put_pos(&pos, tap->trunk->first);
            self->request.from = self->place = buf_take(&pos);
        }
        self->stored = open_store(self, err);
        if (!self->stored)
            leave_store(self, err);
    } else {
        self->direct = self->source.driver->capture->open(&self->request, err);
    }
    if (self->stored || self->direct)
        return self;
    reading_close(self);
    return NULL;
}

/* The store's first batch will only repeat the checkpoint. */
static void try_to_join(struct reading *self, const char *checkpoint)
{
    if (self->tap->shuns_store || clock_steady_ms() - self->checked_ms < JOIN_CHECK_MS)
        return;
    self->checked_ms = clock_steady_ms();
    if (!trunk_serves(self->tap->trunk, checkpoint))
        return;
    /* The capture that is open borrows the request, but is not reading now. */
    const char *before = self->request.checkpoint;
    mem_replace(&self->place, checkpoint);
    self->request.checkpoint = self->place;
    self->stored = open_store(self, &(struct error){0});
    if (!self->stored) {
        self->request.checkpoint = before;
        return;
    }
    self->source.driver->capture->close(self->direct);
    self->direct = NULL;
}

static bool lacks_a_definition(const struct batch *batch)
{
    for (size_t i = 0; i < batch->table_count; i++) {
        if (batch->tables[i]->guessed)
            return true;
    }
    return false;
}

static bool reading_read(void *handle, struct batch *out, struct error *err)
{
    struct reading *self = handle;
    if (self->direct) {
        if (!self->source.driver->capture->read(self->direct, out, err))
            return false;
        if (out->checkpoint && !out->last)
            try_to_join(self, out->checkpoint);
        return true;
    }
    if (!store_source_read(self->stored, out, err))
        return leave_store(self, err);
    if (self->asked->met_marks && self->tap->trunk->met_marks)
        *self->asked->met_marks = true;
    if (!self->asked->suggest || !lacks_a_definition(out))
        return true;
    self->tap->shuns_store = true;
    return error_set(err, ERROR_RETRY,
                     "a table's definition must be taken from the target, "
                     "so this target will read the source itself");
}

static void reading_confirm(void *handle, const char *checkpoint)
{
    struct tap *tap = ((struct reading *)handle)->tap;
    pthread_mutex_lock(&tap->lock);
    if (checkpoint)
        mem_replace(&tap->confirmed, checkpoint);
    pthread_mutex_unlock(&tap->lock);
}

char *tap_take_confirmed(struct tap *tap)
{
    pthread_mutex_lock(&tap->lock);
    char *confirmed = tap->confirmed;
    tap->confirmed = NULL;
    pthread_mutex_unlock(&tap->lock);
    return confirmed;
}

void tap_attach(struct tap *tap, struct trunk *trunk, struct endpoint *source)
{
    *tap = (struct tap){*trunk->origin, *trunk->origin->capture, trunk};
    pthread_mutex_init(&tap->lock, NULL);
    tap->capture.open = reading_open;
    tap->capture.read = reading_read;
    tap->capture.close = reading_close;
    tap->capture.interrupt = NULL;
    tap->capture.confirm = reading_confirm;
    tap->driver.capture = &tap->capture;
    source->driver = &tap->driver;
}

void tap_free(struct tap *tap)
{
    pthread_mutex_destroy(&tap->lock);
    free(tap->confirmed);
}
