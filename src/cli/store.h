/* dbweir store info|verify|trim DIR. */
#pragma once

#include "base/buf.h"
#include "job/options.h"

/* Appends the report. `*refused` is set, with success, if the store is damaged. */
bool store_command_run(const struct settings *settings, bool json, struct buf *out, bool *refused,
                       struct error *err);
