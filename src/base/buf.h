/* A growing run of bytes. A zeroed one is empty and ready. */
#pragma once

#include "base/mem.h"

#include <string.h>

struct buf {
    char *data;
    size_t len, capacity;
};

void buf_grow(struct buf *buf, size_t extra);
void buf_free(struct buf *buf);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_u64(struct buf *buf, uint64_t value); /* In decimal. */
void buf_i64(struct buf *buf, int64_t value);
/* Appends the low `size` bytes of `value`, lowest first. */
void buf_le(struct buf *buf, uint64_t value, size_t size);
/* Seven bits a byte, lowest first; the high bit means that more follow. */
void buf_varint(struct buf *buf, uint64_t value);
/* Gives up the contents as a string for the caller to free, and leaves `buf` empty. */
char *buf_take(struct buf *buf);

/* Returns room for `extra` bytes at the end. Write there, then call buf_end. */
static inline char *buf_reserve(struct buf *buf, size_t extra)
{
    if (extra >= buf->capacity - buf->len)
        buf_grow(buf, extra);
    return buf->data + buf->len;
}

static inline void buf_end(struct buf *buf, const char *end)
{
    buf->len = (size_t)(end - buf->data);
}

static inline void buf_add(struct buf *buf, const void *bytes, size_t len)
{
    char *at = buf_reserve(buf, len);
    if (len)
        memcpy(at, bytes, len);
    buf->len += len;
}

static inline void buf_str(struct buf *buf, const char *text)
{
    buf_add(buf, text, strlen(text));
}

static inline void buf_char(struct buf *buf, char c)
{
    *buf_reserve(buf, 1) = c;
    buf->len++;
}

/* The contents as a string, valid until the next change. */
static inline const char *buf_text(struct buf *buf)
{
    *buf_reserve(buf, 0) = '\0';
    return buf->data;
}
