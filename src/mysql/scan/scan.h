/* Reading whole tables, at one exact place in the log if need be. */
#pragma once

#include "driver/driver.h"

extern const struct scan_ops scan_tables;
