#include "base/buf.h"

#include "base/number.h"

#include <stdarg.h>
#include <stdio.h>

__attribute__((noinline)) void buf_grow(struct buf *buf, size_t extra)
{
    size_t needed = buf->len + extra + 1; /* There is always room for a final NUL. */
    if (needed <= buf->capacity)
        return;
    buf->capacity = size_max(size_max(needed, buf->capacity + buf->capacity / 2), 64);
    buf->data = mem_resize(buf->data, buf->capacity, 1);
}

void buf_free(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void buf_printf(struct buf *buf, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list args;
        va_start(args, format);
        int len = vsnprintf(buf_reserve(buf, room), room + 1, format, args);
        va_end(args);
        if (len < 0)
            abort();
        if ((size_t)len <= room) {
            buf->len += (size_t)len;
            return;
        }
        room = (size_t)len;
    }
}

void buf_u64(struct buf *buf, uint64_t value)
{
    buf_end(buf, number_put_u64(buf_reserve(buf, NUMBER_MAX_LEN), value));
}

void buf_i64(struct buf *buf, int64_t value)
{
    buf_end(buf, number_put_i64(buf_reserve(buf, NUMBER_MAX_LEN), value));
}

void buf_le(struct buf *buf, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++, value >>= 8)
        buf_char(buf, (char)value);
}

void buf_varint(struct buf *buf, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        buf_char(buf, (char)(value | 0x80));
    buf_char(buf, (char)value);
}

char *buf_take(struct buf *buf)
{
    buf_text(buf);
    char *text = buf->data;
    *buf = (struct buf){0};
    return text;
}
