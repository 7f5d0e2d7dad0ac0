/* The strings of JSON text, written and read. Only the json files include this. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/escape.h"

/* The slow half of json_put_string. */
bool json_put_odd_string(struct buf *out, const void *bytes, size_t len);

/* Appends a quoted string. False if it is not UTF-8, lone surrogates apart. */
static inline bool json_put_string(struct buf *out, const void *bytes, size_t len)
{
    char *at = buf_reserve(out, 6 * len + ESCAPE_SLACK + 2);
    *at = '"';
    at = escape_json_checked(at + 1, bytes, len);
    if (!at)
        return json_put_odd_string(out, bytes, len);
    *at = '"';
    buf_end(out, at + 1);
    return true;
}

/* Appends "base64:type15:yv4=" with its quotes. */
void json_put_base64(struct buf *out, uint8_t type, const uint8_t *bytes, size_t len);

/* The reverse, from a string without quotes or escapes. It replaces the contents of `bytes`. */
bool json_read_base64(const char *text, size_t len, uint8_t *type, struct buf *bytes);

/*
 * Reads the quoted string at `cur` into `out`, replacing its contents. Surrogates are joined if
 * they pair up, and otherwise kept in UTF-8's three-byte form.
 */
bool json_read_string(struct cursor *cur, struct buf *out);
