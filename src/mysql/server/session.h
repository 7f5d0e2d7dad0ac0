/* Writing to MySQL or MariaDB. */
#pragma once

#include "driver/driver.h"

extern const struct session_ops session_writes;
