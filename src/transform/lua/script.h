/* A Lua function as a hook on rows. Each thread runs it in a sandbox of its own. */
#pragma once

#include "transform/hook.h"

struct script_source {
    const char *name; /* For errors. */
    const char *text;
    size_t len;
    bool is_body; /* The text is the function's body, and not a file that defines it. */
    unsigned time_limit_ms;
    size_t memory_bytes;
};

extern const struct row_hook script_hook;

/* Gives the hook's context, with a copy of the source, once that has been seen to load. */
void *script_new(const struct script_source *source, struct error *err);
