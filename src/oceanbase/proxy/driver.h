/* logproxy://: the changes of a LogProxy, with no database to ask about their tables. */
#pragma once

#include "driver/driver.h"

extern const struct driver driver_for_logproxy;
