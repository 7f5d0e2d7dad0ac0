#include "driver/driver.h"
#include "plugin/load.h"
#include "plugin/view.h"
#include "state/records.h"

struct sink {
    const struct sink_request *request;
    struct arena arena;
    struct plugin plugin;
    const dbweir_sink *ops;
    void *instance;
    struct records *records; /* For a plug-in that keeps none. */
    struct viewer view;
    dbweir_error failure;
};

static void recall_kept(void *context, const char *key, const void *value, size_t len)
{
    const struct sink_request *request = ((struct sink *)context)->request;
    request->recall(request->context, &(struct sink_record){key, value, len});
}

/* To SQLite and others, an empty value has no address. */
static void recall(void *context, const dbweir_record *record)
{
    recall_kept(context, record->key, record->value ? record->value : "", record->len);
}

static bool load_records(struct sink *self, struct error *err)
{
    if (self->ops->load)
        return self->ops->load(self->instance, recall, self, &self->failure) ||
               plugin_report(&self->plugin, &self->failure, err);
    self->records =
        records_open(arena_printf(&self->arena, "%s/plugin", self->request->state_dir), err);
    return self->records && records_read(self->records, recall_kept, self, err);
}

static void sink_close(void *handle)
{
    struct sink *self = handle;
    if (self->instance)
        self->ops->close(self->instance);
    records_close(self->records);
    view_free(&self->view);
    arena_free(&self->arena);
    free(self);
}

static void *sink_open(const struct sink_request *request, struct error *err)
{
    struct sink *self = mem_alloc(1, sizeof *self);
    self->request = request;
    if (plugin_load(&self->plugin, request->target, &self->arena, err)) {
        self->plugin.setup.job = request->job;
        self->ops = self->plugin.entry->sink;
        self->instance = self->ops->open(&self->plugin.setup, &self->failure);
        if (self->instance ? load_records(self, err)
                           : plugin_report(&self->plugin, &self->failure, err))
            return self;
    }
    sink_close(self);
    return NULL;
}

static bool sink_write(void *handle, const struct batch *batch, struct error *err)
{
    struct sink *self = handle;
    for (size_t i = 0; i < batch->change_count; i++) {
        if (batch->changes[i].kind == CHANGE_COPIED)
            continue;
        dbweir_change shown;
        view_change(&self->view, &batch->changes[i], &shown);
        if (!self->ops->write(self->instance, &shown, &self->failure)) {
            plugin_report(&self->plugin, &self->failure, err);
            return error_wrap(err, "%s", shown.pos);
        }
    }
    return true;
}

static bool keep_records(struct sink *self, const struct sink_record *records, size_t count,
                         struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = records_put(self->records, records[i].key, records[i].value, records[i].len, err);
    return ok && records_commit(self->records, err);
}

static bool sink_commit(void *handle, const struct sink_record *records, size_t count,
                        struct error *err)
{
    struct sink *self = handle;
    dbweir_record *shown = mem_alloc(count, sizeof *shown);
    for (size_t i = 0; i < count; i++)
        shown[i] = (dbweir_record){records[i].key, records[i].value, records[i].len};
    bool ok = self->ops->commit(self->instance, shown, self->records ? 0 : count, &self->failure) ||
              plugin_report(&self->plugin, &self->failure, err);
    free(shown);
    return ok && (!self->records || keep_records(self, records, count, err));
}

static const struct sink_ops sink = {
    .open = sink_open,
    .write = sink_write,
    .commit = sink_commit,
    .close = sink_close,
};

const struct driver driver_for_plugin_sink = {.name = "plugin", .sink = &sink};
