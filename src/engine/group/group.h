/*
 * `sync` from a source with partitions into a database, as one member of a group. The source's
 * coordinator says who reads what; the target says how far each partition has been applied, in the
 * same transactions as its rows, and so settles any dispute.
 */
#pragma once

#include "engine/migrate.h"

bool group_run(struct spec *spec, const struct migrate_hooks *hooks, struct error *err);
