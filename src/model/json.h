/*
 * What a JSON cell knows beyond its text. If `has_edits` is set, the text is followed by
 *
 *     size:4, then edits: op:1 scalar:1 path_len:varint path value_len:varint value
 *
 * An edit is one of two things. A *diff* (replace, insert, remove) is a step of a partial update;
 * in a CELL_VALUE cell the text already has it applied. A *retype* says that the scalar at `path`
 * has a type which JSON text cannot express, so that a target which reads the text would store
 * something else. In a CELL_VALUE cell the retypes describe the text. In a CELL_PARTIAL cell, which
 * has no text, running the diffs in order on the old document gives the new one. There, retypes
 * describe the value of the diff that they follow, and their paths begin with that diff's path.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "model/cell.h"

enum json_op {
    JSON_REPLACE,
    JSON_INSERT,
    JSON_REMOVE,
    JSON_RETYPE,
};

enum json_scalar {
    JSON_PLAIN, /* For diffs. */
    JSON_DECIMAL,
    JSON_DATE,
    JSON_TIME,
    JSON_DATETIME,
    JSON_TIMESTAMP,
    JSON_OPAQUE,   /* The value is the source's own type code in one byte, then the raw bytes. */
    JSON_DOUBLE,   /* One that reads as an integer, or that a quick parser may round wrongly. */
    JSON_SIGNED,   /* From 2^32 on, MySQL reads an integer as unsigned... */
    JSON_UNSIGNED, /* ...and below that as signed. */
};

struct json_edit {
    enum json_op op;
    enum json_scalar scalar;
    const char *path; /* As MySQL writes paths: $.key, $."any key", $[3]. */
    size_t path_len;
    const char *value; /* JSON text for a diff; for a retype the scalar's text, unquoted. */
    size_t value_len;
};

static inline void json_edit_add(struct buf *edits, const struct json_edit *edit)
{
    buf_char(edits, (char)edit->op);
    buf_char(edits, (char)edit->scalar);
    buf_varint(edits, edit->path_len);
    buf_add(edits, edit->path, edit->path_len);
    buf_varint(edits, edit->value_len);
    buf_add(edits, edit->value, edit->value_len);
}

/* The cell's edits, for json_edit_next. */
static inline struct cursor json_edits(const struct cell *cell)
{
    if (!cell->has_edits)
        return cursor_over(NULL, 0);
    struct cursor head = cursor_over(cell->bytes + cell->len, 4);
    return cursor_over(head.end, cursor_le(&head, 4));
}

static inline bool json_edit_next(struct cursor *edits, struct json_edit *edit)
{
    if (!cursor_left(edits))
        return false;
    edit->op = cursor_u8(edits);
    edit->scalar = cursor_u8(edits);
    edit->path_len = cursor_varint(edits);
    edit->path = (const char *)cursor_take(edits, edit->path_len);
    edit->value_len = cursor_varint(edits);
    edit->value = (const char *)cursor_take(edits, edit->value_len);
    return !edits->failed;
}
