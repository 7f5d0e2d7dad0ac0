/* Text as Java programs write it, for formats whose makers and readers are such programs. */
#pragma once

#include "base/buf.h"

enum java_number {
    JAVA_SINGLE = 1,
    JAVA_NO_EXPONENT = 2,
};

/* Appends 3.0, 0.001 or 1.0E7: the shortest digits, always with a fraction. Or "NaN", in quotes. */
void java_put_number(struct buf *out, double value, unsigned manner);

/* Respells the JSON from `start` on as Jackson would: \u001A, and \uD83D\uDE00 for an emoji. */
void java_respell_json(struct buf *json, size_t start);
