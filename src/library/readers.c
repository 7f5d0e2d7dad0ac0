/* The listeners stand where `tail` has an encoder, and where `events` has standard output. */
#include "base/clock.h"
#include "base/json_read.h"
#include "engine/tail.h"
#include "library/client.h"
#include "plugin/view.h"

struct change_reader {
    struct encoder base;
    dbweir_client *client;
    bool markers;
    struct viewer view;
};

static bool pass_change(struct encoder *encoder, const struct change *change, struct buf *out,
                        struct error *err)
{
    (void)out;
    struct change_reader *self = (struct change_reader *)encoder;
    if (change->kind == CHANGE_BEGIN && !stop_check(err))
        return false;
    if (!self->markers && (change->kind == CHANGE_BEGIN || change->kind == CHANGE_COMMIT))
        return true;
    dbweir_change shown;
    view_change(&self->view, change, &shown);
    const struct listeners *listeners = &self->client->listeners[LISTENER_CHANGE];
    pthread_mutex_lock(&self->client->calling);
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].on_change(&shown, listeners->items[i].context);
    pthread_mutex_unlock(&self->client->calling);
    return true;
}

struct event_reader {
    dbweir_client *client;
    struct buf line;
    struct arena arena;
};

static bool pass_event(struct event_reader *self, struct error *err)
{
    arena_reset(&self->arena);
    const struct json_node *fields =
        json_read(&self->arena, buf_text(&self->line), self->line.len, err);
    if (!fields)
        return error_wrap(err, "an event of the log");
    const char *type = json_member_text(fields, "type"), *file = json_member_text(fields, "file");
    const char *offset = json_member_text(fields, "offset");
    dbweir_event event = {type ? type : "", file ? file : "",
                          offset ? strtoull(offset, NULL, 10) : 0, buf_text(&self->line),
                          self->line.len};
    const struct listeners *listeners = &self->client->listeners[LISTENER_EVENT];
    pthread_mutex_lock(&self->client->calling);
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].on_event(&event, listeners->items[i].context);
    pthread_mutex_unlock(&self->client->calling);
    self->line.len = 0;
    return true;
}

static bool take_lines(void *handle, const void *bytes, size_t len, struct error *err)
{
    struct event_reader *self = handle;
    for (const char *at = bytes, *end = at + len; at < end;) {
        const char *stop = memchr(at, '\n', (size_t)(end - at));
        buf_add(&self->line, at, (size_t)((stop ? stop : end) - at));
        if (stop && (!stop_check(err) || !pass_event(self, err)))
            return false;
        at = stop ? stop + 1 : end;
    }
    return true;
}

/* The listeners keep the position. */
static bool ignore_commit(void *handle, const char *checkpoint, struct error *err)
{
    (void)handle;
    (void)checkpoint;
    (void)err;
    return true;
}

static const struct outlet_ops outlet = {take_lines, ignore_commit};

bool client_read_changes(dbweir_client *client, struct spec *spec, struct error *err)
{
    struct encoder_options wanted = {.heartbeats =
                                         client->settings.values[OPTION_HEARTBEATS].count};
    struct change_reader self = {{pass_change, .needs_markers = true},
                                 client,
                                 client->settings.values[OPTION_MARKERS].count};
    /* This encoder gives no bytes, so the outlet is never written to. */
    bool ok = tail_run(spec, &(struct tail_output){&self.base, &wanted, &outlet}, err);
    view_free(&self.view);
    return ok;
}

bool client_read_events(dbweir_client *client, const struct capture_request *request,
                        struct error *err)
{
    const struct capture_ops *capture = request->source->driver->capture;
    struct event_reader self = {client};
    struct events_output output = {.json = true,
                                   .heartbeats = client->settings.values[OPTION_HEARTBEATS].count,
                                   .outlet = &outlet,
                                   .outlet_self = &self};
    bool ok = capture->events(request, &output, err);
    buf_free(&self.line);
    arena_free(&self.arena);
    return ok;
}
