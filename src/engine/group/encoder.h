/* Writes the dbweir format, which a group applies: see format/dbweir/wire.h. */
#pragma once

#include "format/encoder.h"

struct encoder *encoder_open_dbweir(const struct encoder_options *options);
