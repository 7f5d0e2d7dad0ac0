/* OceanBase as a source: rows over its MySQL protocol, and changes from a LogProxy. */
#pragma once

#include "driver/driver.h"

bool source_takes_property(const char *key);
/* Gives the endpoint the driver that suits it: without a LogProxy it can only be copied. */
bool source_choose_driver(struct endpoint *endpoint, struct error *err);

extern const struct capture_ops source_capture;
