/* The schema command: its script, and its report. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* Appends what belongs on standard output, and writes the report to standard error. */
bool schema_command(struct spec *spec, const struct settings *settings, bool json, struct buf *out,
                    struct error *err);
