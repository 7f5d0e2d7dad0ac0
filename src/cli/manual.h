/* The manual page, in roff, made from the option table. */
#pragma once

#include "base/buf.h"

void manual_put(struct buf *out);
