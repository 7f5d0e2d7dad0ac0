/*
 * A streamed statement on PostgreSQL: worked out from the tables before and after it. Foreign keys
 * are left out, since the tables have none while a job runs.
 */
#pragma once

#include "driver/convert.h"

bool alter_statement(const struct convert_target *target, const struct statement *statement,
                     const struct table_change *changes, size_t change_count,
                     struct conversion *out, struct error *err);
