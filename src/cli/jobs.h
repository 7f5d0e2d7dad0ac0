/* The commands `status` and `job`. Each appends its report to `out`. */
#pragma once

#include "base/buf.h"
#include "job/options.h"

bool jobs_show(const struct settings *settings, bool json, struct buf *out, struct error *err);
bool jobs_steer(const struct settings *settings, struct buf *out, struct error *err);
/* Prints afresh each second, until the process is asked to stop. */
bool jobs_watch(const struct settings *settings, bool json, bool redraws, struct error *err);
