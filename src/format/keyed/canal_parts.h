/* The parts that Canal's flat message and OMS's dialect of it have in common. */
#pragma once

#include "format/keyed/keyed.h"

/* Gives "mysqlType": an object with what `describe` says of each column. */
const char *canal_describe_columns(struct layout *layout,
                                   void (*describe)(struct buf *out, const struct type *type),
                                   struct buf *scratch);
/* From "old" to the opening brace of "sqlType", */
void canal_put_middle(struct buf *out, const struct layout *layout, const struct change *change);
/* and from its closing brace to the end. */
void canal_put_end(struct buf *out, const struct keyed *keyed, const struct layout *layout,
                   const struct change *change);
/* From "isDdl" to the end. */
void canal_put_statement(struct buf *out, const struct keyed *keyed,
                         const struct statement *statement);
