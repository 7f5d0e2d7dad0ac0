#include "format/message.h"

#include "base/cursor.h"
#include "base/utf8.h"

void messages_free(struct messages *list)
{
    buf_free(&list->bytes);
    free(list->items);
    *list = (struct messages){0};
}

uint32_t message_hash_murmur2(const void *key, size_t len)
{
    const uint32_t seed = 0x9747b28c, multiplier = 0x5bd1e995;
    struct cursor cur = cursor_over(key, len);
    uint32_t hash = seed ^ (uint32_t)len;
    while (cursor_left(&cur) >= 4) {
        uint32_t word = (uint32_t)cursor_le(&cur, 4) * multiplier;
        hash = hash * multiplier ^ (word ^ word >> 24) * multiplier;
    }
    if (cursor_left(&cur))
        hash = (hash ^ (uint32_t)cursor_le(&cur, cursor_left(&cur))) * multiplier;
    hash = (hash ^ hash >> 13) * multiplier;
    return (hash ^ hash >> 15) & INT32_MAX;
}

uint32_t message_hash_java(uint32_t hash, const char *text, size_t len)
{
    const uint8_t *at = (const uint8_t *)text, *end = at + len;
    while (at < end) {
        uint32_t code = utf8_next(&at, end);
        if (code > 0xffff) { /* Java counts its two surrogates. */
            hash = hash * 31 + 0xd7c0 + (code >> 10);
            code = 0xdc00 | (code & 0x3ff);
        }
        hash = hash * 31 + code;
    }
    return hash;
}
