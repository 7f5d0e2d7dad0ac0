/* A plug-in's transform as a hook of the stage. */
#pragma once

#include "driver/endpoint.h"
#include "plugin/load.h"
#include "transform/hook.h"

/* The hook's context, on the heap. The plug-in is loaded from the endpoint, and into its arena. */
struct transform_plugin {
    struct endpoint endpoint;
    struct plugin plugin;
};

extern const struct row_hook transform_plugin_hook;
