/* Names and values as text, for a connection with standard_conforming_strings. */
#pragma once

#include "model/cell.h"
#include "model/selection.h"
#include "model/type.h"

void literal_put_name(struct buf *out, struct name name);
void literal_put_text(struct buf *out, const char *text, size_t len);
void literal_put_bytes(struct buf *out, const void *bytes, size_t len);

/* Each takes a cell that has been fitted to a type of the target's, or a NULL. */
void literal_put_value(struct buf *out, const struct type *type, const struct cell *cell);
/* As an element of an array that is itself inside a literal. */
void literal_put_element(struct buf *out, const struct type *type, const struct cell *cell);
/* As a field of COPY's text format. */
void literal_put_field(struct buf *out, const struct type *type, const struct cell *cell);

/* An expression that makes a partial cell's edits to the jsonb column of that name. */
void literal_put_edits(struct buf *out, const char *column, const struct cell *cell);
