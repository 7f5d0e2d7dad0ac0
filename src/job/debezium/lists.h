/*
 * Debezium's lists of tables are regular expressions, which the format applies exactly. These give
 * patterns that save reading what it would only throw away.
 */
#pragma once

#include "base/buf.h"

enum list_use {
    LIST_OF_DATABASES = 1, /* Else of tables, as db.table. */
    LIST_EXCLUDES = 2,     /* The patterns may then match less than the list, and else more. */
};

/* Appends patterns with commas between; perhaps none, for a list that excludes. */
void lists_put_patterns(struct buf *out, const char *list, unsigned use);
