/* kafka://host:port/prefix */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_kafka;
