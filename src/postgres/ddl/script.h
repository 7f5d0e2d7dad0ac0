/* A whole schema for PostgreSQL: its tables and its views. See schema_ops. */
#pragma once

#include "driver/schema.h"

extern const struct schema_ops schema_of_postgres;
