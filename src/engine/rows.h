/* Whole rows as bytes, for a spill or for the target's progress. Free of I/O. */
#pragma once

#include "base/buf.h"
#include "model/table.h"

/* Each cell is its state; for a value, 8 bytes, or a varint length and the bytes with their edits.
 */
void row_store(struct buf *out, const struct table *table, const struct cell *row);
/* The cells are in `arena`, and point into the stored bytes. Damage fails the cursor. */
const struct cell *row_restore(struct cursor *cur, const struct table *table, struct arena *arena);
/* Whether every cell is known. */
bool row_is_whole(const struct table *table, const struct cell *row);
/* The table must have an identity. */
bool row_has_same_key(const struct table *table, const struct cell *a, const struct cell *b);
