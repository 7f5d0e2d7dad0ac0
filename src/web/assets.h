/* The files of web/console/, which the build embeds. */
#pragma once

#include <stddef.h>

struct asset {
    const char *name; /* NULL ends the list. */
    const unsigned char *bytes;
    size_t len;
};

extern const struct asset assets[];
