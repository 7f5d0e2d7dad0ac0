/* Flink SQL's tables over the topics of the flink format. */
#pragma once

#include "driver/schema.h"

extern const struct schema_ops schema_of_flink;
