/* What a row record says of its table, and how its columns lie in a definition of that table. */
#pragma once

#include "base/error.h"
#include "model/selection.h"
#include "model/table.h"

#include <oblogmsg/logmsg.h>

/* Appends bytes that are the same for records that describe a table in the same way. */
void shape_put_signature(struct buf *out, const struct logmsg_record *record);

/* An unsealed table that has the record's columns, but for a hidden row key. NULL on failure. */
struct table *shape_read(const struct logmsg_record *record, struct name name, struct error *err);

/*
 * Whether the rows that `shape` was read from can be those of `definition`. Only generated columns
 * may be missing from them.
 */
bool shape_fits(const struct logmsg_record *record, const struct table *shape,
                const struct table *definition, struct error *why);
/* Where column `i` of the record is in a table that fits; -1 for a hidden row key. */
int shape_find_column(const struct logmsg_record *record, size_t i, const struct table *table);
