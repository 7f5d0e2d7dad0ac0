/* Serves a store to LogProxy clients. Each has a thread and a reader of its own. */
#pragma once

#include "base/error.h"

/* The server borrows the strings. Those after the first two may be NULL. */
struct proxy_plan {
    const char *dir;
    const char *listen; /* HOST:PORT; with port 0 a free one is taken, and logged. */
    const char *users;  /* A file. Without it anyone may subscribe, but only on loopback. */
    const char *cert, *key, *ca;
    bool is_captured; /* This process is filling the store from a server. */
};

struct proxy_server;

/* NULL on failure. */
struct proxy_server *proxy_server_start(const struct proxy_plan *plan, struct error *err);
/* Ends every connection. Accepts NULL. */
void proxy_server_stop(struct proxy_server *server);
