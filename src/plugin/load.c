#include "plugin/load.h"

#include "plugin/view.h"

#include <dlfcn.h>

bool plugin_blame(const struct plugin *plugin, struct error *err)
{
    return error_wrap(err, "plug-in %s", plugin->path);
}

bool plugin_report(const struct plugin *plugin, const dbweir_error *failure, struct error *err)
{
    view_take_error(failure, err);
    return plugin_blame(plugin, err);
}

static bool offers(const dbweir_plugin *entry, const char *role)
{
    const dbweir_source *source = entry->source;
    const dbweir_sink *sink = entry->sink;
    const dbweir_transform *transform = entry->transform;
    if (strcmp(role, "source") == 0)
        return source && source->open && source->begin && source->next && source->close;
    if (strcmp(role, "target") == 0)
        return sink && sink->open && sink->write && sink->commit && sink->close;
    return transform && transform->open && transform->apply && transform->close;
}

static bool find_entry(struct plugin *plugin, const char *role, struct arena *arena,
                       struct error *err)
{
    /* With no slash, the system would search its own folders. */
    const char *path =
        arena_printf(arena, "%s%s", strchr(plugin->path, '/') ? "" : "./", plugin->path);
    void *object = dlopen(path, RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
    if (!object)
        return error_set(err, ERROR_USAGE, "it cannot be loaded: %s", dlerror());
    plugin->entry = dlsym(object, "dbweir_plugin_entry");
    dlclose(object);
    if (!plugin->entry) {
        error_format(err, ERROR_USAGE, "it is no plug-in for dbweir");
        return error_hint(err, "a plug-in defines DBWEIR_PLUGIN, as dbweir/plugin.h shows");
    }
    /* A member that a later version adds may be read only if the plug-in has that version. */
    if (!plugin->entry->version || plugin->entry->version > DBWEIR_PLUGIN_VERSION) {
        error_format(err, ERROR_USAGE,
                     "it has version %u of the interface, and this dbweir knows up to %d",
                     plugin->entry->version, DBWEIR_PLUGIN_VERSION);
        return error_hint(err, "use a newer dbweir, or build it with the headers of this one");
    }
    return offers(plugin->entry, role) ||
           error_set(err, ERROR_USAGE, "it offers no %s, or lacks one of its functions",
                     strcmp(role, "target") == 0 ? "sink" : role);
}

bool plugin_load(struct plugin *plugin, const struct endpoint *endpoint, struct arena *arena,
                 struct error *err)
{
    dbweir_option *given = arena_alloc(arena, endpoint->property_count * sizeof *given);
    size_t count = 0;
    for (size_t i = 0; i < endpoint->property_count; i++) {
        const struct property *property = &endpoint->properties[i];
        if (strncmp(property->key, PLUGIN_PROPERTY, strlen(PLUGIN_PROPERTY)) == 0)
            given[count++] =
                (dbweir_option){property->key + strlen(PLUGIN_PROPERTY), property->value};
    }
    *plugin = (struct plugin){endpoint->paths[0], .setup = {given, count}};
    return find_entry(plugin, endpoint->role, arena, err) || plugin_blame(plugin, err);
}
