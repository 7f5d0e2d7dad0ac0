/* One connection to PostgreSQL, for one thread at a time. */
#pragma once

#include "driver/driver.h"

#include <libpq-fe.h>

struct link {
    const struct endpoint *endpoint;
    PGconn *handle;
    int fd; /* A duplicate of the library's, so that another thread may shut it down. */
    char product[40], identity[300];
    struct server_profile profile;
    const struct table *scanned;
};

/* NULL on failure. */
struct link *link_open(const struct endpoint *endpoint, struct error *err);
void link_close(struct link *link); /* Accepts NULL. */

/* An error's code is its SQLSTATE, read in base 36. */
bool link_failed_with(const struct error *err, const char *state);
/* Turns a result, or with NULL the connection's last failure, into `err`. Gives false. */
bool link_fail(const struct link *link, const PGresult *result, struct error *err);

/* As session_ops.execute; see postgres/dialect/statements.h for COPY. */
bool link_execute(struct link *link, const char *sql, size_t len, struct outcome *outcomes,
                  size_t count, struct error *err);
/* Fills a zeroed result, in which bytea is decoded. `arguments`, if set, ends with NULL. */
bool link_select(struct link *link, struct result *out, struct error *err, const char *sql,
                 const char *const *arguments);
