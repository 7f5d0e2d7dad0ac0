/* The parts of a request that are about file:DIR and about plug-ins. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* Whether an endpoint is written as file:DIR or plugin:PATH. */
bool local_request_knows(const char *text);
/* Fills such an endpoint, of which only `role` is set. */
bool local_request_endpoint(struct endpoint *endpoint, const struct settings *settings,
                            const char *text, struct error *err);
/* Appends what tells such a target from any other, wherever the command is run. */
void local_request_put_place(struct buf *out, const struct endpoint *target);
/* Reads the options, once the endpoints and the stage have been. */
bool local_request_options(struct spec *spec, const struct settings *settings, struct error *err);
/* Adds each --transform-plugin to the stage. */
bool local_request_transforms(struct spec *spec, const struct settings *settings,
                              struct error *err);
