/* The parts of a request that are about stores. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

/* Fills an endpoint that was written as store:DIR. A source's store must exist. */
bool store_request_endpoint(struct spec *spec, struct endpoint *endpoint,
                            const struct settings *settings, const char *text, struct error *err);
/* Reads the options, once the rest of the spec has been. */
bool store_request_options(struct spec *spec, struct settings *settings, struct error *err);
