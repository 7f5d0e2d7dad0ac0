/* Committed changes from LogMiner, or from a dump of it. */
#pragma once

#include "driver/driver.h"

extern const struct capture_ops oracle_captures;

/* Writes a dump: see dump.h. */
bool oracle_events(const struct capture_request *request, const struct events_output *output,
                   struct error *err);
