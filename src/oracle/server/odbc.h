/*
 * The little of ODBC that we use: statements without parameters, and results as text or bytes. It
 * knows nothing of Oracle but for the ORA- number in a message, which becomes the error's `code`.
 */
#pragma once

#include "driver/driver.h"

struct odbc;

/* `settings` is a connection string. NULL on failure. */
struct odbc *odbc_connect(const char *settings, struct error *err);
void odbc_close(struct odbc *odbc); /* Accepts NULL. */
/* The first installed driver that has `word` in its name, for the caller to free; or NULL. */
char *odbc_find_driver(const char *word);

/* For later statements; 0 means no limit. */
void odbc_set_timeout(struct odbc *odbc, unsigned timeout_s);
/* Any thread may call these two. This makes the present call fail soon, and all later ones; */
void odbc_cancel(struct odbc *odbc);
/* and this cancels a call that has outlasted the timeout by a minute. */
void odbc_watch(struct odbc *odbc);

bool odbc_execute(struct odbc *odbc, const char *sql, struct error *err);
/* Fills a zeroed result, whose arena the caller frees. Values may have any length. */
bool odbc_select(struct odbc *odbc, const char *sql, struct result *out, struct error *err);

struct odbc_column {
    size_t width; /* The most bytes of a value; 0 for any number, which only the last may have. */
    bool is_binary;
};

struct odbc_rows;

/* Fetches up to `at_once` rows at a time, or one if a column has no width. NULL on failure. */
struct odbc_rows *odbc_open(struct odbc *odbc, const char *sql, const struct odbc_column *columns,
                            size_t count, size_t at_once, struct error *err);
/* Gives a field for each column, valid until the next call; or NULL after the last row. */
bool odbc_next(struct odbc_rows *rows, const struct field **fields, struct error *err);
void odbc_rows_close(struct odbc_rows *rows); /* Accepts NULL. */
