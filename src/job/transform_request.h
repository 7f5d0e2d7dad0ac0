/* The options that filter and transform rows. */
#pragma once

#include "engine/spec.h"
#include "job/options.h"

static inline bool option_is_transform(enum option_id id)
{
    return id >= OPTION_WHERE && id <= OPTION_LUA_MEMORY;
}

/* Adds them to the stage, once the endpoints are known. */
bool transform_request_read(struct spec *spec, const struct settings *settings, struct error *err);
