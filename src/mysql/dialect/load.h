/*
 * Inserts as LOAD DATA LOCAL, which the server parses much faster. The rows follow the statement
 * between two NULs, where server/infile.h finds them.
 */
#pragma once

#include "driver/driver.h"

/* As dialect_ops.put_bulk; but 0, and nothing appended, if the first row needs an INSERT. */
size_t load_put(struct buf *out, const struct bulk *bulk, size_t max_bytes);
