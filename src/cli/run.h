/* Carries out one command. */
#pragma once

#include "job/options.h"

/* On success, `*refused` says whether the answer was no: a difference, or a failed check. */
bool run_command(struct settings *settings, bool *refused, struct error *err);
