/*
 * A source's DDL for a MySQL or MariaDB target. The text is kept as it is, apart from names,
 * storage engines that cannot roll back, and what the target lacks (adapt.h). See dialect_ops.
 */
#pragma once

#include "driver/driver.h"
#include "mysql/dialect/platform.h"

void rewrite_put_ddl(void *conn, struct buf *out, const struct statement *statement,
                     const struct renamer *renamer);
void rewrite_put_database(void *conn, struct buf *out, const char *db, const char *collation,
                          bool alter);
void rewrite_put_renames(struct buf *out, const struct name *names, size_t pair_count);

/* The parts of the above. A NULL platform is one like the source. */

/* Whole statements; for a NULL platform, one line. */
void rewrite_put_settings(const struct platform *platform, struct buf *out,
                          const struct statement *statement);
/* Of a statement that has been adapted. */
void rewrite_put_body(const struct platform *platform, struct buf *out,
                      const struct statement *statement, const struct renamer *renamer);
void rewrite_put_database_for(const struct platform *platform, struct buf *out, const char *db,
                              const char *collation, bool alter);
/* The engine that gives way to InnoDB, or NULL. */
const char *rewrite_replaced_engine(const struct statement *statement);
