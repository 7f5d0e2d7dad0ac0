/* A column as a field of Debezium's: its schema, its default, and the writer of its values. */
#pragma once

#include "format/debezium/settings.h"
#include "format/keyed/keyed.h"

/* Adds the column to `slots`, and its schema to the comma-separated `fields`. */
void field_add(const struct debezium_settings *settings, const struct converter *converter,
               struct layout *layout, size_t column, struct slots *slots, struct buf *fields);

/* A column's default as Debezium reads it: with no quotes, but with its escapes. NULL if none. */
const char *field_default_text(const struct column *column, struct arena *arena);
