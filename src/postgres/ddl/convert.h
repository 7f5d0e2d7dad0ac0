#pragma once

#include "driver/convert.h"

extern const struct convert_ops convert_to_postgres;
