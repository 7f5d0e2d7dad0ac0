#pragma once

#include "driver/driver.h"

extern const struct session_ops writes_to_postgres;
