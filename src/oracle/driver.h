/* Oracle as a source, through LogMiner; also its dumps and its DDL files. */
#pragma once

#include "oracle/capture/dump.h"
#include "oracle/schema/schema.h"
#include "oracle/server/settings.h"

extern const struct driver driver_for_oracle;
