/* Between our types and the columns of an oblogmsg record. */
#pragma once

#include "base/error.h"
#include "model/table.h"

#include <oblogmsg/logmsg.h>

/* The zero TIMESTAMP, where the others are seconds since 1970. */
#define OBLOGMSG_ZERO_TIMESTAMP "-9223372022400.000000"

/* The caller frees it. Its origin types say what the codes cannot, such as an ENUM's labels. */
struct logmsg_schema *columns_describe(const struct table *table);

/*
 * The type that keeps every value of a column. Without its labels an ENUM or SET is text, and
 * without its scale a time has no fraction. `fallback` is the record's encoding, or NULL.
 */
bool columns_read_type(const struct logmsg_column *column, const char *fallback, struct type *type,
                       struct arena *arena, struct error *err);
