/*
 * The changes of a batch as the body of a CHANGES frame. docs/store.md gives every byte.
 *
 *     change  kind_and_flags:1 parts:1 [transaction] [offset] [table] [before] [after] [statement]
 *     cell    tag:1, then as the tag says
 */
#pragma once

#include "store/schemas.h"

/* Numbers the tables that it meets. Each change needs a transaction, and none is CHANGE_COPIED. */
void codec_pack(const struct batch *batch, struct table_numbers *numbers, struct buf *out);
/* `body` must be in the batch's arena, as cells point into it. False if it is malformed. */
bool codec_unpack(struct cursor body, const struct table_list *tables, struct batch *out);

/* All of a statement but the parser's tree. */
void codec_pack_statement(const struct statement *statement, struct table_numbers *numbers,
                          struct buf *out);
/* NULL if it is malformed. */
struct statement *codec_unpack_statement(struct cursor *cur, const struct table_list *tables);
