/* Rows in COPY's binary format, which the server loads with half the work of text. */
#pragma once

#include "driver/driver.h"

/*
 * Appends what follows FROM STDIN. The format does not name the columns' types, so this also makes
 * the statement fail if any is no longer the table's.
 */
void binary_put_options(struct buf *out, const struct table *table);
/*
 * Appends the data for the first rows, up to about `max_bytes`, and gives their number. That is 0
 * if one has a value that must go as text, and what was appended is then of no use.
 */
size_t binary_put_rows(struct buf *out, const struct bulk *bulk, size_t max_bytes);
