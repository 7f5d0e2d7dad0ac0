/*
 * The definitions of a live server. information_schema lists the tables, and each is then parsed
 * from SHOW CREATE TABLE, by the same code that follows DDL in the log.
 */
#pragma once

#include "mysql/server/conn.h"

/* See describe_ops. */
bool describe_inventory(void *conn, const struct selection *selection, struct inventory *out,
                        struct error *err);
bool describe_sizes(void *conn, struct inventory *inventory, struct error *err);
bool describe_table(void *conn, struct name name, struct catalog *catalog,
                    struct statement **definition, struct error *err);

/* Rows of name and default collation. */
bool describe_databases(struct conn *conn, struct result *databases, struct error *err);
/* Rows of a table's name and its database's, which may differ from `db` in letter case. */
bool describe_table_names(struct conn *conn, const char *db, struct result *tables,
                          struct error *err);
/* The " AUTO_INCREMENT=" among the options in what SHOW CREATE TABLE gives, or NULL. */
const char *describe_find_counter(const char *definition);
bool describe_counter(void *conn, struct name name, uint64_t *next, struct error *err);
bool describe_side_effects(void *conn, struct name name, struct buf *out, struct error *err);
