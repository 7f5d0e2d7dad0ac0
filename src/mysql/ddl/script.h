/* Table definitions from a file of SQL, such as `mysqldump --no-data` writes. */
#pragma once

#include "mysql/ddl/ddl.h"

/* The database of a table that the script defines without naming one. */
#define SCRIPT_ANY_DATABASE "*"

/* Applies the script's DDL on databases and tables to `catalog`, and passes over all else. */
bool script_define(const char *script, const struct statement_context *context,
                   struct catalog *catalog, struct error *err);
