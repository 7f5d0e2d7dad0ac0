/* What a source of another family did to a table, said in MySQL's words. Free of I/O. */
#pragma once

#include "mysql/dialect/adapt.h"

/*
 * Gives a parsed statement with the source's names, for the caller to free, and adds notes to the
 * adaptation. NULL if the target has nothing to do.
 */
struct statement *foreign_restate(struct adaptation *adaptation, const struct statement *statement);

/* As dialect_ops.table_to_be. */
const struct table *foreign_table_to_be(void *conn, const struct table *table,
                                        const struct type_rules *types);
