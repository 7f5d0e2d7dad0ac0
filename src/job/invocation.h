/*
 * A job's command line as its directory remembers it: named texts (base/lines.h) for the command,
 * each argument and each option. It has no password.
 */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* The text is in the settings' arena. */
const char *invocation_write(const struct spec *spec, struct settings *settings);
/* Adds to settings that have at most a few options, which win over those of the text. */
bool invocation_read(struct settings *settings, const char *text, struct error *err);
