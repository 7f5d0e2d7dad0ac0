/*
 * Debezium's schema history: a line of JSON for each statement that it has followed.
 *
 *     {"position":{…an offset…},"databaseName":"shop","ddl":"ALTER TABLE …"}
 */
#pragma once

#include "model/catalog.h"
#include "model/statement.h"
#include "mysql/takeover/offset.h"

/* Whether the text of --define is one. */
bool takeover_is_history(const char *text);
/* Adds the tables as they were at `offset`; with NULL, at the history's end. */
bool takeover_define(const char *history, const struct offset *offset,
                     const struct statement_context *context, struct catalog *catalog,
                     struct error *err);
