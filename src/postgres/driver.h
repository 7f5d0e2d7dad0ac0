/* PostgreSQL, as a target. */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_postgres;
