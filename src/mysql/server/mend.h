/*
 * SHOW CREATE TABLE prints four-byte characters in labels as '?', MariaDB does so in defaults too,
 * and MySQL garbles binary labels. The true values are read back through a temporary table.
 */
#pragma once

#include "mysql/server/conn.h"

/* Appends `definition` with its labels and defaults as they are. Warns of those it may not read. */
bool mend_definition(struct conn *conn, struct name table, const struct field *definition,
                     struct buf *out, struct error *err);
