/* The jobs as Prometheus metrics, in its text format. */
#pragma once

#include "web/look.h"

void metrics_put(struct buf *out, const struct looks *looks);
