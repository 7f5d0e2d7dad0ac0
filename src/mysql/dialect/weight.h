#pragma once

#include "base/buf.h"
#include "model/cell.h"
#include "model/type.h"

/* As dialect_ops.put_collation_key. */
bool weight_put(struct buf *out, const struct type *type, const struct cell *cell, uint32_t prefix);
