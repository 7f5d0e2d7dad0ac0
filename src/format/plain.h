/* Values as the text that the json format gives them, but with no quotes and no escapes. */
#pragma once

#include "model/table.h"

/* Whether the value is bytes rather than text. The json format writes those in Base64. */
bool plain_is_binary(const struct type *type, const struct cell *cell);
/* Appends a cell that holds a value: as UTF-8, or if it is binary as its bytes. */
void plain_put(struct buf *out, const struct table *table, size_t column, const struct cell *cell);
