#pragma once

#include "driver/driver.h"

extern const struct scan_ops reads_from_postgres;
