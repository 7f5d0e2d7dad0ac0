/* UTF-8, one character at a time. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    UTF8_MAX_LEN = 4,
    UTF8_INVALID = 0x110000, /* Stands for bytes that mean no character. */
};

/* Whether UTF-8 can hold `unicode`: it is no surrogate, and no more than U+10FFFF. */
static inline bool utf8_can_hold(uint32_t unicode)
{
    return unicode < 0xd800 || (unicode > 0xdfff && unicode < UTF8_INVALID);
}

/* Writes a value of up to U+10FFFF, even a surrogate, and returns the new end. */
static inline char *utf8_put(char *out, uint32_t unicode)
{
    if (unicode < 0x80) {
        *out = (char)unicode;
        return out + 1;
    }
    if (unicode < 0x800) {
        *out++ = (char)(0xc0 | unicode >> 6);
    } else {
        if (unicode < 0x10000) {
            *out++ = (char)(0xe0 | unicode >> 12);
        } else {
            *out++ = (char)(0xf0 | unicode >> 18);
            *out++ = (char)(0x80 | (unicode >> 12 & 0x3f));
        }
        *out++ = (char)(0x80 | (unicode >> 6 & 0x3f));
    }
    *out = (char)(0x80 | (unicode & 0x3f));
    return out + 1;
}

/*
 * Reads the character at `*at`, which is before `end`. A surrogate is passed over whole, as the
 * servers do, and any other fault one byte at a time; both give UTF8_INVALID.
 */
static inline uint32_t utf8_next(const uint8_t **at, const uint8_t *end)
{
    static const uint32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (*at)++;
    if (bytes[0] < 0x80)
        return bytes[0];
    size_t more = bytes[0] < 0xe0 ? 1 : bytes[0] < 0xf0 ? 2 : 3;
    if (bytes[0] < 0xc0 || bytes[0] > 0xf4 || more >= (size_t)(end - bytes))
        return UTF8_INVALID;
    uint32_t unicode = bytes[0] & (0x3fU >> more);
    for (size_t i = 1; i <= more; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return UTF8_INVALID;
        unicode = unicode << 6 | (bytes[i] & 0x3f);
    }
    if (unicode < lowest[more] || unicode >= UTF8_INVALID)
        return UTF8_INVALID;
    *at += more;
    return utf8_can_hold(unicode) ? unicode : UTF8_INVALID;
}
