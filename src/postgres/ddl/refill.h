/* What an ALTER TABLE does to the values in the rows that a table already has. */
#pragma once

#include "postgres/ddl/layout.h"

/* Each gives SQL, or NULL if the target cannot be sure to arrive at the source's values. */

/* The value of a new column, which may be "NULL". */
const char *refill_new_column(const struct statement *statement, const struct layout *after,
                              size_t at);
/* A column's new value in terms of its old one, which has its new name. "" if no value changes. */
const char *refill_retyped(const struct statement *statement, const struct layout *before,
                           size_t old, const struct layout *after, size_t at);
/* What takes the place of NULL in a column that becomes NOT NULL; "" if there can be none. */
const char *refill_nulls(const struct statement *statement, const struct layout *after, size_t at);

/* Whether it may remove rows, or bring some in, without logging them. */
bool refill_moves_rows(const struct statement *statement);
/*
 * Whether a default that this statement gave is not what its text says: a TIMESTAMP in local time,
 * or the '' of a TEXT or BLOB, which MySQL accepts outside strict mode and then ignores.
 */
bool refill_default_misleads(const struct statement *statement, const struct layout *after,
                             size_t at);
