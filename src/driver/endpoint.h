/* Where a source or a target is, and how to log in. */
#pragma once

#include "base/arena.h"

enum tls_mode {
    TLS_PREFER,
    TLS_DISABLE,
    TLS_REQUIRE,
    TLS_VERIFY_CA,
    TLS_VERIFY_FULL,
};

struct property {
    const char *key, *value;
};

struct endpoint {
    struct arena arena; /* Holds the strings. Those that were not given are NULL. */
    const struct driver *driver;
    const char *role;    /* "source" or "target". */
    const char *display; /* As given, but without the password: the only form to show. */
    const char *user, *password, *host, *socket, *db;
    const char *tenant, *cluster; /* OceanBase's. */
    const char *tables;           /* What --tables is unless it is given. */
    unsigned port;                /* 0 means the driver's usual one. */
    enum tls_mode tls;
    const char *tls_ca, *tls_cert, *tls_key;
    const char **paths; /* Files, instead of a server. */
    size_t path_count;
    const char *store; /* The DIR of store:DIR. As a target it has no driver. */
    /* What only the driver understands: parameters of the URL, then options that are its own. */
    struct property *properties;
    size_t property_count;
};

/* Copies both texts. */
void endpoint_add_property(struct endpoint *endpoint, const char *key, const char *value);
/* The last value that was given for `key`, or NULL. That of a switch is empty. */
const char *endpoint_property(const struct endpoint *endpoint, const char *key);
