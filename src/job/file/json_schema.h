/* The JSON Schema of job files, made from the option table, for editors and validators. */
#pragma once

#include "base/buf.h"

void json_schema_put(struct buf *out);
