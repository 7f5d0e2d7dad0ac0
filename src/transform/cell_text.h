/* A value as the text that people write about it: for conditions, hashes, masks and scripts. */
#pragma once

#include "model/value.h"

/*
 * As SELECT prints it in UTC and UTF-8; a binary value is its bytes. The result is in the cell, or
 * else is all that `scratch` now holds. Text that has no Unicode form is given as it is stored.
 */
const char *cell_text(const struct type *type, const struct cell *cell, struct buf *scratch,
                      size_t *len);

/* The reverse, with bytes copied to `arena`. False unless the type holds exactly that. */
bool cell_from_text(const struct type *type, const char *text, size_t len, struct arena *arena,
                    struct cell *cell);
/* Whether an integer column holds the value of the cell. */
bool cell_is_in_range(const struct type *type, const struct cell *cell);
