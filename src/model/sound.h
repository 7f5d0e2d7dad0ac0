/*
 * Encoders and dialects take for granted what the model's headers say of tables and cells: they
 * index by a type's size, and write a decimal's text into SQL as it is. These test what no server
 * has vouched for: a definition from a file, or a message, whose checksum says nothing of its
 * writer.
 */
#pragma once

#include "base/error.h"
#include "model/statement.h"

/* Fails with ERROR_UNSUPPORTED, and names the column or the index. */
bool sound_table(const struct table *table, struct error *err);
bool sound_statement(const struct statement *statement);
/* For a value or a partial one, in a column of a sound table. */
bool sound_cell(const struct type *type, const struct cell *cell);

/* Whether every number, or every string without edits, is a sound cell of the type. */
static inline bool sound_in_any_case(const struct type *type)
{
    const unsigned tested = 1U << TYPE_DECIMAL | 1U << TYPE_FLOAT | 1U << TYPE_DATE |
                            1U << TYPE_DATETIME | 1U << TYPE_TIMESTAMP | 1U << TYPE_TIME |
                            1U << TYPE_UUID | 1U << TYPE_INET4 | 1U << TYPE_INET6;
    return !(tested >> type->kind & 1);
}
