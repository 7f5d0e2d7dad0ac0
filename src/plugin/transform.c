#include "plugin/transform.h"

#include "plugin/take.h"
#include "plugin/view.h"

struct instance {
    const struct plugin *plugin;
    void *self;
    struct viewer view;
    dbweir_error failure;
};

static void *hook_open(void *context, struct error *err)
{
    struct instance *instance = mem_alloc(1, sizeof *instance);
    const struct plugin *plugin = instance->plugin = &((struct transform_plugin *)context)->plugin;
    instance->self = plugin->entry->transform->open(&plugin->setup, &instance->failure);
    if (instance->self)
        return instance;
    plugin_report(plugin, &instance->failure, err);
    free(instance);
    return NULL;
}

static bool is_untouched(const dbweir_value *given, const dbweir_value *now)
{
    return given->kind == now->kind && given->len == now->len && given->u == now->u;
}

static bool hook_run(void *handle, const struct table *table, struct cell *row, struct arena *arena,
                     bool *keeps, struct error *err)
{
    struct instance *instance = handle;
    const struct plugin *plugin = instance->plugin;
    const dbweir_table *shown = view_table(&instance->view, table);
    const dbweir_value *given = view_row(&instance->view, table, row);
    dbweir_value *values =
        arena_copy(&instance->view.row_arena, given, table->column_count * sizeof *given);
    dbweir_result result =
        plugin->entry->transform->apply(instance->self, shown, values, &instance->failure);
    if (result == DBWEIR_FAILED)
        return plugin_report(plugin, &instance->failure, err);
    *keeps = result != DBWEIR_NO;
    for (size_t i = 0; *keeps && i < table->column_count; i++) {
        if (!is_untouched(&given[i], &values[i]) &&
            !take_value(table, i, &values[i], arena, &row[i], err))
            return plugin_blame(plugin, err);
    }
    return true;
}

static void hook_close(void *handle)
{
    struct instance *instance = handle;
    instance->plugin->entry->transform->close(instance->self);
    view_free(&instance->view);
    free(instance);
}

static void hook_release(void *context)
{
    arena_free(&((struct transform_plugin *)context)->endpoint.arena);
    free(context);
}

const struct row_hook transform_plugin_hook = {"transform-plugin", hook_open, hook_run, hook_close,
                                               hook_release};
