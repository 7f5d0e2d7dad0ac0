/*
 * A source's DDL for a MySQL or MariaDB target. The text is kept as it is, apart from names,
 * storage engines that cannot roll back, and collations that the target lacks. See dialect_ops.
 */
#pragma once

#include "driver/driver.h"

void rewrite_put_ddl(void *conn, struct buf *out, const struct statement *statement,
                     const struct renamer *renamer);
void rewrite_put_database(void *conn, struct buf *out, const char *db, const char *collation,
                          bool alter);
void rewrite_put_renames(struct buf *out, const struct name *names, size_t pair_count);
