/* `sync --two-way`: the same job in both directions, each on a thread, until either ends. */
#pragma once

#include "engine/migrate.h"

/* As migrate_run. */
bool two_way_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                 struct error *err);
