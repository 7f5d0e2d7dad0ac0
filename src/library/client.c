#include "library/client.h"

#include "job/request.h"
#include "plugin/view.h"

#include <inttypes.h>
#include <signal.h>

const char *dbweir_version(void)
{
    return DBWEIR_VERSION;
}

static void pass_message(void *context, enum log_level level, const char *text)
{
    dbweir_client *client = context;
    const struct listeners *listeners = &client->listeners[LISTENER_LOG];
    pthread_mutex_lock(&client->calling);
    for (size_t i = 0; i < listeners->count; i++)
        listeners->items[i].on_log(level != LOG_LEVEL_INFO, text, listeners->items[i].context);
    pthread_mutex_unlock(&client->calling);
}

dbweir_client *dbweir_open(const char *source)
{
    dbweir_client *client = mem_alloc(1, sizeof *client);
    client->settings.command = COMMAND_TAIL;
    client->scope.log = pass_message;
    client->scope.context = client;
    pthread_mutex_init(&client->calling, NULL);
    dbweir_add_file(client, source);
    return client;
}

void dbweir_close(dbweir_client *client)
{
    if (!client)
        return;
    for (size_t i = 0; i < LISTENER_KINDS; i++)
        free(client->listeners[i].items);
    map_free(&client->scope.warned);
    arena_free(&client->settings.arena);
    pthread_mutex_destroy(&client->calling);
    free(client);
}

void dbweir_add_file(dbweir_client *client, const char *path)
{
    if (path)
        settings_add_argument(&client->settings, path);
}

static bool report(const struct error *failure, dbweir_error *err)
{
    if (err)
        view_put_error(failure, err);
    return false;
}

static bool set_option(struct settings *settings, const char *name, const char *value,
                       struct error *err)
{
    enum option_id id;
    if (!option_find(COMMAND_TAIL, name, strlen(name), &id, err))
        return false;
    if (id == OPTION_FORMAT || id == OPTION_FORMAT_OPTION || id == OPTION_UNDO ||
        id == OPTION_JSON_BIGINT || id == OPTION_LOG_FORMAT || id == OPTION_QUIET)
        return error_set(err, ERROR_USAGE, "the library prints nothing, so --%s has no meaning",
                         name);
    struct texts before = settings->values[id];
    if (!options[id].repeats)
        settings->values[id] = (struct texts){0};
    if (settings_add(settings, id, value, err))
        return true;
    settings->values[id] = before;
    return false;
}

bool dbweir_set(dbweir_client *client, const char *option, const char *value, dbweir_error *err)
{
    struct error failure;
    return set_option(&client->settings, option ? option : "", value, &failure) ||
           report(&failure, err);
}

void dbweir_start_at(dbweir_client *client, const char *file, uint64_t offset)
{
    char *place = mem_printf("%s:%" PRIu64, file, offset);
    dbweir_set(client, "from", place, NULL);
    free(place);
}

static void add_listener(dbweir_client *client, enum listener_kind kind, struct listener listener)
{
    *ARRAY_PUSH(client->listeners[kind].items, client->listeners[kind].count) = listener;
}

void dbweir_on_event(dbweir_client *client, dbweir_event_listener *listener, void *context)
{
    add_listener(client, LISTENER_EVENT, (struct listener){.on_event = listener, context});
}

void dbweir_on_change(dbweir_client *client, dbweir_change_listener *listener, void *context)
{
    add_listener(client, LISTENER_CHANGE, (struct listener){.on_change = listener, context});
}

void dbweir_on_log(dbweir_client *client, dbweir_log_listener *listener, void *context)
{
    add_listener(client, LISTENER_LOG, (struct listener){.on_log = listener, context});
}

void dbweir_stop(dbweir_client *client)
{
    client->scope.stop = SIGTERM;
}

/* One of the two readers. Its failure ends the other. */
struct reader {
    dbweir_client *client;
    struct capture_request request;
    bool ok;
    struct error err;
};

static void finish(struct reader *self, bool ok)
{
    self->ok = ok || self->err.kind == ERROR_STOPPED;
    if (!self->ok)
        dbweir_stop(self->client);
}

static void *read_events(void *argument)
{
    struct reader *self = argument;
    finish(self, client_read_events(self->client, &self->request, &self->err));
    return NULL;
}

static bool read_source(dbweir_client *client, struct spec *spec, struct error *err)
{
    bool wants_events = client->listeners[LISTENER_EVENT].count;
    bool wants_changes = client->listeners[LISTENER_CHANGE].count;
    if (!wants_events && !wants_changes)
        return error_set(err, ERROR_USAGE, "the client has no listener for events or changes");
    if (wants_events && wants_changes && spec->source.path_count &&
        strcmp(spec->source.paths[0], "-") == 0)
        return error_set(err, ERROR_USAGE, "standard input cannot be read for events and changes");
    struct reader events = {client, spec_capture_request(spec), true}, changes = events;
    pthread_t thread;
    if (!wants_changes) {
        read_events(&events);
    } else {
        events.request.reader_id = 0; /* A server ends the older of two readers with one id. */
        if (wants_events)
            thread_start(&thread, read_events, &events);
        finish(&changes, client_read_changes(client, spec, &changes.err));
        if (wants_events)
            pthread_join(thread, NULL);
    }
    *err = changes.ok ? events.err : changes.err;
    return changes.ok && events.ok;
}

/* TLS writes to a lost connection raise SIGPIPE, whose handler is not ours to change. */
static sigset_t hold_broken_pipes(sigset_t *pipes)
{
    sigset_t before;
    sigemptyset(pipes);
    sigaddset(pipes, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, pipes, &before);
    return before;
}

bool dbweir_run(dbweir_client *client, dbweir_error *err)
{
    sigset_t pipes, mask = hold_broken_pipes(&pipes);
    struct scope *outer = scope_enter(&client->scope);
    struct spec spec = {0};
    struct error failure;
    bool ok = request_build(&spec, &client->settings, &failure);
    if (!settings_text(&client->settings, OPTION_STATE)) /* Write nowhere unasked. */
        spec.state_dir = NULL;
    ok = ok && read_source(client, &spec, &failure);
    request_free(&spec);
    client->scope.stop = 0;
    scope_enter(outer);
    while (!sigismember(&mask, SIGPIPE) && sigtimedwait(&pipes, NULL, &(struct timespec){0}) > 0)
        continue;
    pthread_sigmask(SIG_SETMASK, &mask, NULL);
    return ok || report(&failure, err);
}
