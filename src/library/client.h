/* What is behind the public handle. */
#pragma once

#include "base/thread.h"
#include "engine/spec.h"
#include "job/options.h"

#include <dbweir/dbweir.h>

enum listener_kind {
    LISTENER_EVENT,
    LISTENER_CHANGE,
    LISTENER_LOG,
    LISTENER_KINDS,
};

struct listener {
    union {
        dbweir_event_listener *on_event;
        dbweir_change_listener *on_change;
        dbweir_log_listener *on_log;
    };
    void *context;
};

struct listeners {
    struct listener *items;
    size_t count;
};

struct dbweir_client {
    struct settings settings;
    struct listeners listeners[LISTENER_KINDS];
    pthread_mutex_t calling; /* Held while a listener runs. */
    struct scope scope;
};

/* Each runs in the client's scope, until the end of the spec's source or a request to stop. */
bool client_read_changes(dbweir_client *client, struct spec *spec, struct error *err);
bool client_read_events(dbweir_client *client, const struct capture_request *request,
                        struct error *err);
