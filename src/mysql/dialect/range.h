/* SQL for stretches of a table's key. The server does all comparing, in its own collations. */
#pragma once

#include "driver/driver.h"

/* How many leading parts of the table's identity compare as their index sorts them. */
size_t range_count_parts(const struct table *table);
/* What follows the table's name in a SELECT of the range, which may be NULL. */
void range_put(struct buf *out, const struct table *table, const struct key_range *range);
/* The same for the one row that is `rows` into the range. */
void range_put_step(struct buf *out, const struct table *table, const struct key_range *range,
                    uint64_t rows);
/* A column in a form that is exact: SELECT rounds floats, and labels may repeat. */
void range_put_exact(struct buf *out, const struct column *column);
/* Starts a SELECT of the count of rows, and of two sums over a strong hash of each. */
void range_put_digest(struct buf *out, const struct table *table);
