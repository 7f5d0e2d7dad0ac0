/* Takes secondary indexes off an empty table, since they are built faster from the whole of it. */
#pragma once

#include "mysql/server/conn.h"

/* See session_ops. */
bool defer_indexes(void *conn, const struct table *table, struct buf *drop, struct buf *add,
                   struct error *err);
