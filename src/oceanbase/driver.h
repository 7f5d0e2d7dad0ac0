/* OceanBase in MySQL mode, as a target: the MySQL driver behind a tenant's login. */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_oceanbase;
