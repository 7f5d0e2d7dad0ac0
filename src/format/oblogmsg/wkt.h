/* Geometry between a cell's bytes, SRID:4 and then WKB, and EWKT such as SRID=0;POINT(1 2). */
#pragma once

#include "base/buf.h"

/* Each appends, and gives false for input that is malformed or has more than two dimensions. */
bool wkt_put(struct buf *out, const void *bytes, size_t len);
/* `text` must be followed by a NUL. */
bool wkt_parse(struct buf *out, const char *text, size_t len);
