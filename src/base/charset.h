/* The character sets of MySQL and MariaDB, converted exactly as those servers convert them. */
#pragma once

#include "base/buf.h"

struct charset {
    const char *name;             /* The server's name; utf8 is called utf8mb3. */
    uint8_t min_bytes, max_bytes; /* Of one character. */
    bool is_utf8;                 /* utf8mb3 or utf8mb4. */
};

/* Character sets are static: compare them by address. */
extern const struct charset *const charset_utf8mb4;

/* In any letter case. NULL for an unknown name, and for "binary", which is no character set. */
const struct charset *charset_find(const char *name);

/*
 * Appends `text` as valid UTF-8. Bytes that mean no Unicode character become '?', as in the
 * server's own conversion, and make the result false. Any thread may call this.
 */
bool charset_to_utf8(const struct charset *charset, const void *text, size_t len, struct buf *out);

/* The reverse. A character that `charset` lacks becomes '?' and makes the result false. */
bool charset_from_utf8(const struct charset *charset, const void *text, size_t len,
                       struct buf *out);

/* Strictly: no overlong form, surrogate or value past U+10FFFF. */
bool charset_is_valid_utf8(const void *text, size_t len);
