/* A view of the tables at one exact place in the log. */
#pragma once

#include "mysql/server/conn.h"

/*
 * Opens a read transaction on `conn`, while a second connection keeps writers out for a moment.
 * If some tables are not transactional, `*holder` is a connection that has them locked until the
 * caller closes it, which the caller does even after a failure.
 */
bool snapshot_take(struct conn *conn, const struct table_info *tables, size_t count,
                   unsigned lock_timeout_s, struct place *place, struct conn **holder,
                   struct error *err);

/* Lets DDL at the table that was last read, and keeps the view. */
bool snapshot_release_table(struct conn *conn, struct error *err);
