/* A librdkafka handle, set up from an endpoint, with its failures put into our terms. */
#pragma once

#include "base/error.h"
#include "driver/endpoint.h"

#include <librdkafka/rdkafka.h>

enum {
    CLIENT_POLL_MS = 100,
    CLIENT_PATIENCE_MS = 30000, /* For any one answer. The engine decides whether to try again. */
};

/* It must not move once it is open. Zeroed, it is closed. One thread at a time. */
struct client {
    rd_kafka_t *handle;
    const struct endpoint *endpoint;
    void *owner;                 /* For callbacks, whose last argument is the client. */
    rd_kafka_resp_err_t trouble; /* The last that the library has reported of its connections, */
    char detail[512];            /* in its own words. */
    bool all_down;
};

/* Lists of properties end with a NULL key, and may be NULL. */
struct client_setup {
    rd_kafka_type_t type;
    rd_kafka_conf_t *conf;           /* With callbacks; it is taken over. May be NULL. */
    const struct property *defaults; /* What the user may change, */
    const struct property *fixed;    /* and what our promises rest on. */
};

/* Returns once a broker has answered. The caller closes the client even after a failure. */
bool client_open(struct client *client, const struct endpoint *endpoint, struct client_setup setup,
                 struct error *err);
void client_close(struct client *client);

/* Fails with the kind that `code` deserves. The format says what was being done. */
bool client_fail(struct client *client, rd_kafka_resp_err_t code, struct error *err,
                 const char *format, ...) PRINTF_LIKE(4, 5);
/* The value that one of the library's properties has. It lives in `arena`. */
const char *client_setting(const struct client *client, const char *key, struct arena *arena);

/* Whether a URL may have this parameter: one of ours, or one of the library's that is no secret. */
bool client_takes_property(const char *key);
/* With which the names of an endpoint's topics begin. */
const char *client_prefix(const struct endpoint *endpoint);
