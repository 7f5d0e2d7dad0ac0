#pragma once

#include "driver/driver.h"

/* As describe_ops.check_target. */
bool precheck_target(void *link, const struct check_request *request, struct findings *out,
                     struct error *err);
