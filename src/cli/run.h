/* Carries out one command. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* On success, `*refused` says whether the answer was no: a difference, or a failed check. */
bool run_command(struct settings *settings, bool *refused, struct error *err);

/* The same in steps, for a process that runs several. A run borrows its settings. */
struct run *run_new(struct settings *settings, struct error *err);
void run_free(struct run *run); /* Accepts NULL. */
struct spec *run_spec(struct run *run);
bool run_verifies_tls(const struct run *run);
/* Once, before any goes. */
void run_set_up(bool quiet, bool verifies_tls);
/* It may be called again after a failure. Only one that is `alone` redraws its progress. */
bool run_go(struct run *run, bool alone, bool *refused, struct error *err);
