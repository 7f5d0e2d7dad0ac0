/* The format csv. */
#pragma once

#include "format/encoder.h"

struct encoder *csv_open(const struct encoder_options *options);
