/* Values as JSON, for every format that is made of it. */
#pragma once

#include "model/cell.h"
#include "model/table.h"

/* Appends a quoted string. Bytes that are not UTF-8 become '?'. */
void json_value_string(struct buf *out, const char *text, size_t len);

static inline void json_value_text(struct buf *out, const char *text)
{
    json_value_string(out, text, strlen(text));
}

/* The room that a json_value_writer needs for a cell. */
static inline size_t json_value_room(const struct cell *cell)
{
    return (size_t)cell->len * 6 + 256;
}

/* Writes a cell that is a value, and gives the end. NULL means that it takes json_value_put. */
typedef char *json_value_writer(char *out, const struct cell *cell, const struct type *type);
json_value_writer *json_value_writer_for(const struct type *type, bool bigint_strings);

/* The same for a single cell. */
static inline char *json_value_put_simple(char *out, const struct type *type,
                                          const struct cell *cell, bool bigint_strings)
{
    return cell->state == CELL_NULL ? stpcpy(out, "null")
                                    : json_value_writer_for(type, bigint_strings)(out, cell, type);
}

/* Appends any cell that is a value or NULL. `table` and `column` name it in a warning. */
void json_value_put(struct buf *out, const struct table *table, size_t column,
                    const struct cell *cell, bool bigint_strings);
