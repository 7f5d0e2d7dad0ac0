/* The sql format: a script that makes the source's changes again. */
#pragma once

#include "format/encoder.h"

struct encoder *replay_open(const struct encoder_options *options);
