/* Standard output as a sink. Its reader keeps the position, so delivery is at least once. */
#pragma once

#include "driver/driver.h"

/* Its `self` is NULL. A reader that has gone away is ERROR_STOPPED. */
extern const struct outlet_ops stream_to_stdout;
