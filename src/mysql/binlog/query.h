/*
 * An event that holds SQL text.
 *
 *     thread:4 seconds:4 db_len:1 error:2 vars_len:2 [more, for LOAD DATA] vars db 00 text
 *
 * A status variable is code:1 and a value whose size depends on the code.
 */
#pragma once

#include "model/statement.h"
#include "mysql/binlog/event.h"

struct query {
    uint32_t thread_id, seconds;
    uint16_t error_code;
    struct cursor extra, vars, db, text;
};

bool query_parse(const struct event *event, struct query *query, struct error *err);

struct query_var {
    uint8_t code;
    const char *name;
    bool is_text;
    struct cursor
        value; /* Text without its length; otherwise a little-endian number, or several. */
};

enum query_var_code {
    QUERY_FLAGS = 0,
    QUERY_SQL_MODE = 1,
    QUERY_AUTO_INCREMENT = 3,
    QUERY_CHARSETS = 4,
    QUERY_TIME_ZONE = 5,
    QUERY_DB_COLLATION = 8,
    QUERY_INVOKER = 11,
    QUERY_UPDATED_DBS = 12,
    QUERY_MICROSECONDS = 13,
    QUERY_EXPLICIT_TIMESTAMPS = 16,
    QUERY_UTF8MB4_COLLATION = 18,
    QUERY_MARIADB_MICROSECONDS = 128,
    QUERY_MARIADB_GTID_FLAGS = 130,
    QUERY_MARIADB_COLLATIONS = 131,
};

/* False at the end, and at an unknown code, past which nothing can be read. */
bool query_next_var(struct cursor *vars, bool mariadb, struct query_var *var);

/* The unparsed statement, in UTF-8, with the settings that it ran under. The caller frees it. */
struct statement *query_statement(const struct event *event, const struct query *query,
                                  const struct log_format *format, unsigned lower_case_names);

/* Cuts an account statement short before any password or hash of one. */
void query_hide_secrets(struct statement *statement);
