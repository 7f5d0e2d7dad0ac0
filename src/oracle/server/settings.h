/* What an oracle:// URL may say besides its address, and how it becomes a connection string. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "driver/endpoint.h"

enum oracle_number {
    ORACLE_FETCH_SIZE,
    ORACLE_QUERY_TIMEOUT,
    ORACLE_IO_THREADS,
    ORACLE_MAX_LOG_FILE_SIZE,
    ORACLE_CACHE_TRANSACTIONS,
    ORACLE_CACHE_MINUTES,
    ORACLE_CACHE_ROWS,
    ORACLE_RETRY_TIMES,
    ORACLE_NUMBER_COUNT,
};

enum {
    ORACLE_MOST_IO_THREADS = 3
};

/* Each has the two names that ChunJun's jobs give it. */
struct oracle_setting {
    const char *name, *other_name;
    uint64_t usual, least, most;
};

extern const struct oracle_setting oracle_settings[ORACLE_NUMBER_COUNT];

bool oracle_takes_property(const char *key);
bool oracle_read_number(const struct oracle_setting *setting, const char *text, uint64_t *number,
                        struct error *err);
bool oracle_read_numbers(const struct endpoint *endpoint, uint64_t numbers[ORACLE_NUMBER_COUNT],
                         struct error *err);

/* Appends the string for SQLDriverConnect, which holds the password. */
bool oracle_put_connection(struct buf *out, const struct endpoint *endpoint, const char *driver,
                           struct error *err);

/* The oracle:// form of a JDBC URL, for the caller to free; NULL if it is none of Oracle's. */
char *oracle_url_from_jdbc(const char *text);
/* Appends text as a part of a URL. */
void oracle_put_escaped(struct buf *out, const char *text, size_t len);
