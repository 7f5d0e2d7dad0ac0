/* OceanBase's binlog service leaves virtual generated columns out of its rows. */
#pragma once

#include "model/table.h"

/* A reference to the table without them, and without the keys that have one. */
const struct table *stored_columns_of(const struct table *table);
