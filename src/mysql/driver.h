/* MySQL and MariaDB, as a source and as a target; and their binlog files, as a source. */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_mysql;
