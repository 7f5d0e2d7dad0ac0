/* The statements that write rows. See dialect_ops. */
#pragma once

#include "driver/driver.h"

size_t dml_put_bulk(void *conn, struct buf *out, const struct bulk *bulk, size_t max_bytes,
                    struct outcome *expected);
/* A WHERE for the keys of the first rows, as many as suit one statement. Gives their number. */
size_t dml_put_keys(struct buf *out, const struct bulk *bulk, size_t max_bytes);
void dml_put_change(struct buf *out, const struct table *table, const struct change *change,
                    struct outcome *expected);
void dml_put_foreign_keys(struct buf *out, bool on);
/* A value to look up in an index, which needs the column's own character set. */
void dml_put_sought(struct buf *out, const struct column *column, const struct cell *cell);
