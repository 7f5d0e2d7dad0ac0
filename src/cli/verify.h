/* The command verify, and migrate --verify. */
#pragma once

#include "engine/migrate.h"
#include "job/options.h"

/* Appends the report. `*refused` is set unless everything is equal. */
bool verify_command(struct spec *spec, const struct settings *settings, bool json,
                    struct buf *report, bool *refused, struct error *err);
/* Runs the job, and prints a verification once it has caught up. */
bool verify_beside_job(struct spec *spec, const struct settings *settings, bool json,
                       struct migrate_hooks hooks, bool *refused, struct error *err);
