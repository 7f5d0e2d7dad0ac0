/* A schema for another server of the family. See schema_ops. */
#pragma once

#include "driver/schema.h"

extern const struct schema_ops schema_of_mysql;
