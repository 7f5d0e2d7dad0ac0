/* MySQL's packed DECIMAL, as in rows events and inside JSON documents. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    /* A column has at most 65 digits, but a computed value inside a JSON document may have 81. */
    DECIMAL_MAX_DIGITS = 81,
    DECIMAL_MAX_LEN = DECIMAL_MAX_DIGITS + 3,
};

/* Each function needs scale <= precision and 1 <= precision <= DECIMAL_MAX_DIGITS. */

/* How many bytes a value takes. */
size_t decimal_size(unsigned precision, unsigned scale);

/* The value times 10^scale, for a precision of 18 or less. False if the bytes are no decimal. */
bool decimal_read_narrow(const uint8_t *bytes, unsigned precision, unsigned scale, int64_t *scaled);

/*
 * Writes the text that SELECT prints, and returns its end, or NULL if the bytes are no decimal.
 * Needs room for DECIMAL_MAX_LEN.
 */
char *decimal_put(char *out, const uint8_t *bytes, unsigned precision, unsigned scale);
