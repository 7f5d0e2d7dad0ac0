/*
 * Reads untrusted bytes. Failure sticks and later reads give zero, so read the fixed fields, then
 * test `failed` once, and always before a value sizes a loop or an allocation.
 */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct cursor {
    const uint8_t *at, *end;
    bool failed;
};

static inline struct cursor cursor_over(const void *bytes, size_t len)
{
    const uint8_t *at = bytes ? bytes : (const void *)"";
    return (struct cursor){.at = at, .end = bytes ? at + len : at};
}

static inline size_t cursor_left(const struct cursor *cur)
{
    return (size_t)(cur->end - cur->at);
}

static inline void cursor_fail(struct cursor *cur)
{
    cur->failed = true;
    cur->at = cur->end;
}

/* Returns the next `len` bytes, or NULL if they are not there. */
static inline const uint8_t *cursor_take(struct cursor *cur, size_t len)
{
    if (len > cursor_left(cur)) {
        cursor_fail(cur);
        return NULL;
    }
    cur->at += len;
    return cur->at - len;
}

/* Splits off the next `len` bytes as a cursor of their own. */
static inline struct cursor cursor_slice(struct cursor *cur, size_t len)
{
    const uint8_t *bytes = cursor_take(cur, len);
    struct cursor slice = cursor_over(bytes, bytes ? len : 0);
    slice.failed = cur->failed;
    return slice;
}

/* An integer of up to 8 bytes, lowest byte first. */
static inline uint64_t cursor_le(struct cursor *cur, size_t size)
{
    const uint8_t *bytes = cursor_take(cur, size);
    uint64_t value = 0;
    if (bytes) {
#pragma GCC unroll 8
        for (size_t i = 0; i < size; i++)
            value |= (uint64_t)bytes[i] << 8 * i;
    }
    return value;
}

/* An integer of up to 8 bytes, highest byte first. */
static inline uint64_t cursor_be(struct cursor *cur, size_t size)
{
    const uint8_t *bytes = cursor_take(cur, size);
    uint64_t value = 0;
    if (bytes) {
#pragma GCC unroll 8
        for (size_t i = 0; i < size; i++)
            value = value << 8 | bytes[i];
    }
    return value;
}

static inline uint8_t cursor_u8(struct cursor *cur)
{
    return (uint8_t)cursor_le(cur, 1);
}

/* As buf_varint writes it. */
static inline uint64_t cursor_varint(struct cursor *cur)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint8_t byte = cursor_u8(cur);
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    cursor_fail(cur);
    return 0;
}

/* MySQL's length-encoded integer: below 251, or FC+2, FD+3, FE+8 bytes. */
static inline uint64_t cursor_lenenc(struct cursor *cur)
{
    uint8_t first = cursor_u8(cur);
    if (first < 0xfb)
        return first;
    if (first == 0xfb || first == 0xff) {
        cursor_fail(cur);
        return 0;
    }
    return cursor_le(cur, first == 0xfc ? 2 : first == 0xfd ? 3 : 8);
}
