/* Committed changes from the binlog of a server, or from binlog files. */
#pragma once

#include "driver/driver.h"

extern const struct capture_ops capture_binlog;
