/* The servers that the DDL tests speak for. The default database is "d". */
#pragma once

#include "mysql/ddl/ddl.h"
#include "sql/lexer.h"

#define MYSQL_WITH(...)                                                                            \
    (&(const struct statement_context){"d", .version = 80402, .explicit_timestamps = true,         \
                                       __VA_ARGS__})
#define MARIADB_WITH(...)                                                                          \
    (&(const struct statement_context){"d", true, .version = 101119, .explicit_timestamps = true,  \
                                       __VA_ARGS__})
#define MYSQL MYSQL_WITH()
#define MARIADB MARIADB_WITH()
