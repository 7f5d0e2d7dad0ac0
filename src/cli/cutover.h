/* The `cutover` command, and its part in other commands. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* Prints its report itself, since it has one after a failure too. */
bool cutover_command(struct spec *spec, const struct settings *settings, bool json, bool *refused,
                     struct error *err);
/* For `check`: adds who could write past the fences. */
bool cutover_check(const struct spec *spec, const struct settings *settings, struct findings *out,
                   struct error *err);
/* Runs the reverse of a job that has just been cut over. */
bool cutover_turn(const struct spec *spec, const struct settings *settings, bool *refused,
                  struct error *err);
