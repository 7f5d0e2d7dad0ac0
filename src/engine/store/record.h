/* The job whose target is a store: sync SOURCE store:DIR. */
#pragma once

#include "engine/migrate.h"

/* As migrate_run. */
bool record_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                struct error *err);
