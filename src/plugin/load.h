/* Loads shared objects that follow include/dbweir/plugin.h. */
#pragma once

#include "base/error.h"
#include "driver/endpoint.h"

#include <dbweir/plugin.h>

/* Starts the key of each property of an endpoint that is an option for the plug-in. */
#define PLUGIN_PROPERTY "plugin."

/* It borrows from its endpoint and from an arena. The shared object stays loaded until the process
 * ends. */
struct plugin {
    const char *path;
    const dbweir_plugin *entry;
    dbweir_setup setup;
};

/*
 * The endpoint has the shared object as its one path. Its role says what must be offered: a
 * "source", a "target" or a "transform".
 */
bool plugin_load(struct plugin *plugin, const struct endpoint *endpoint, struct arena *arena,
                 struct error *err);
/* Each makes `err` the plug-in's failure, and gives false. */
bool plugin_report(const struct plugin *plugin, const dbweir_error *failure, struct error *err);
bool plugin_blame(const struct plugin *plugin, struct error *err);

/* plugin:PATH as a source and as a target. */
extern const struct driver driver_for_plugin_source, driver_for_plugin_sink;
