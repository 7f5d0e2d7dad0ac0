/* The PostgreSQL type of each column: unless the user chooses, one that keeps every value. */
#pragma once

#include "driver/convert.h"

/* All but `computed`, which depends on the other columns. */
struct target_column types_choose(const struct convert_target *target, const struct table *table,
                                  const struct column *column, struct arena *arena);
/* Works out from its `type` what a column holds. */
void types_read(struct target_column *column);
/* Adds to the last fate how the column will behave differently. */
void types_report(const struct column *column, const struct target_column *chosen,
                  struct conversion *out);

bool types_ignore_case(const struct type *type);
/* Whether trailing spaces do not count when its values are compared. */
bool types_pad(const struct type *type);
