/* Values and tables that a plug-in hands over. Nothing is rounded or cut: it fits, or it fails. */
#pragma once

#include "base/error.h"
#include "model/table.h"

#include <dbweir/change.h>

/* Bytes are copied into `arena`. An error names the column, and never shows the value. */
bool take_value(const struct table *table, size_t column, const dbweir_value *value,
                struct arena *arena, struct cell *cell, struct error *err);
/* Gives an unsealed table; NULL on failure. */
struct table *take_table(const dbweir_table *described, struct error *err);
