/* Connecting and logging in: TLS, and the credentials in ~/.my.cnf. */
#pragma once

#include "mysql/server/conn.h"

/* Makes `conn->handle`, which is there to be closed even after a failure. */
bool login(struct conn *conn, unsigned read_timeout_s, struct error *err);

/* The last value of `key` in the [client] and [dbweir] groups of an option file, or NULL. */
char *login_option(const char *file_text, const char *key, struct arena *arena);
