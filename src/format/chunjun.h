/* The rows of ChunJun's (FlinkX's) LogMiner source, for changes from any source. */
#pragma once

#include "format/encoder.h"

struct encoder *chunjun_open(const struct encoder_options *options);
