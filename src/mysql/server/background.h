/*
 * OceanBase carries DDL out in the background, where it outlives its connection. Until it is done
 * or undone, the table refuses other DDL, or shows an index that is about to vanish again.
 */
#pragma once

#include "mysql/server/conn.h"

/* Returns once the table's definition is at rest; on other servers, at once. */
bool background_await_table(struct conn *conn, struct name name, struct error *err);
/* Whether a connection that is running `sql` must be left to finish, rather than be ended. */
bool background_awaits_session(unsigned id, const char *sql);
