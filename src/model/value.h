/* The one conversion between cells and text, shared by copy, stream and verification. */
#pragma once

#include "model/cell.h"
#include "model/table.h"

enum {
    VALUE_SCALAR_MAX_LEN = 40
};

/*
 * Writes a value whose type does not hold bytes, as SELECT prints it in UTC. Floats get their
 * shortest exact form, and BIT, ENUM and SET their number. Gives the new end.
 */
char *value_put_scalar(char *out, const struct type *type, const struct cell *cell);
/* The reverse. False for text that the type cannot hold exactly. */
bool value_parse_scalar(const struct type *type, const char *text, size_t len, struct cell *cell);

/* Appends the labels of an ENUM or SET value; its number if the labels are not known. */
void value_put_labels(struct buf *out, const struct type *type, const struct cell *cell);

/* Appends any cell for people to read, on one line, cut after about `limit` bytes. */
void value_describe(struct buf *out, const struct type *type, const struct cell *cell,
                    size_t limit);
/* Appends "id=7": the row's identity, or its first columns if the table has none. */
void value_describe_key(struct buf *out, const struct table *table, const struct cell *row);

/* Whether two cells are the same, bit for bit. */
bool value_equal(const struct type *type, const struct cell *a, const struct cell *b);
/* Appends bytes that are the same for equal cells and never run into the next cell's. */
void value_pack(struct buf *out, const struct type *type, const struct cell *cell);
/* The reverse, less a JSON cell's edits. The cell points into the packed bytes. */
void value_unpack(struct cursor *cur, const struct type *type, struct cell *cell);
/* Packs the identity of a row; the table must have one. */
void value_pack_key(struct buf *out, const struct table *table, const struct cell *row);
