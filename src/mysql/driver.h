/* MySQL and MariaDB, as a source and as a target; and their binlog files, as a source. */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_mysql;

/* For the drivers that build on this one. */
extern const struct describe_ops driver_describes_mysql;
extern const struct dialect_ops driver_speaks_mysql;
