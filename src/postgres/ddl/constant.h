/* The value that MySQL stores for a constant, as a literal for the target's column. */
#pragma once

#include "driver/convert.h"
#include "model/datetime.h"
#include "sql/query.h"

/*
 * NULL unless `node` is a constant whose stored value is certain, and the target can hold it.
 * A TIMESTAMP is read in UTC.
 */
const char *constant_for(const struct type *type, const struct target_column *column,
                         const struct node *node, struct arena *arena);
/* The same for what MySQL puts into a NOT NULL column that has no default. */
const char *constant_implicit(const struct type *type, const struct target_column *column,
                              struct arena *arena);

/* An ENUM's labels and then its error value, between commas. NULL if one cannot be text. */
const char *constant_labels(const struct type *type, struct arena *arena);
/* Of the label with these very bytes, or -1. */
int constant_find_label(const struct type *type, const char *text, size_t len);

bool constant_is_number(const char *text);
/* False unless all of it is a date that PostgreSQL has, with or without a time. */
bool constant_parse_date(const char *text, size_t len, struct datetime *at);
