/* Whole JSON values as SQL expressions. Only the json files include this. */
#pragma once

#include "model/json.h"

/* Appends _utf8mb4'text'. */
void json_put_literal(struct buf *out, const char *text, size_t len);

/*
 * Appends an expression for the document `text`, and consumes the retypes at the front of `edits`,
 * which describe it. The first `root_len` bytes of their paths lead to the document itself.
 * `tables` counts the uses of JSON_TABLE in the cell so far.
 */
void json_put_value(struct buf *out, const char *text, size_t len, struct cursor *edits,
                    size_t root_len, size_t *tables);
