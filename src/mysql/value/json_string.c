/*
 * MySQL prints a value that JSON has no type for as a string:
 *
 *     "base64:type" column type in decimal ":" base64, with a line feed after each 76 digits
 */
#include "mysql/value/json_string.h"

#include "base/number.h"
#include "base/utf8.h"

#define BASE64_PREFIX "base64:type"

enum {
    BASE64_LINE_BYTES = 57,
    BASE64_LINE_LEN = 76,
};

__attribute__((noinline)) bool json_put_odd_string(struct buf *out, const void *bytes, size_t len)
{
    buf_char(out, '"');
    for (const uint8_t *at = bytes, *end = at + len; at < end;) {
        const uint8_t *start = at;
        bool valid = utf8_next(&at, end) != UTF8_INVALID;
        size_t size = (size_t)(at - start);
        if (valid)
            buf_end(out, escape_json(buf_reserve(out, 6 * size + ESCAPE_SLACK), start, size));
        else if (size == 3)
            buf_printf(out, "\\ud%03x", (start[1] & 0x3fU) << 6 | (start[2] & 0x3fU));
        else
            return false;
    }
    buf_char(out, '"');
    return true;
}

void json_put_base64(struct buf *out, uint8_t type, const uint8_t *bytes, size_t len)
{
    buf_printf(out, "\"" BASE64_PREFIX "%u:", type);
    for (size_t done = 0; done < len; done += BASE64_LINE_BYTES) {
        if (done > 0)
            buf_str(out, "\\n");
        size_t size = size_min(len - done, BASE64_LINE_BYTES);
        buf_end(out, escape_base64(buf_reserve(out, BASE64_LINE_LEN), bytes + done, size));
    }
    buf_char(out, '"');
}

/* The place of `c` in `digits`, or -1. */
static int digit_value(const char *digits, char c)
{
    const char *found = c ? strchr(digits, c) : NULL;
    return found ? (int)(found - digits) : -1;
}

bool json_read_base64(const char *text, size_t len, uint8_t *type, struct buf *bytes)
{
    size_t prefix_len = strlen(BASE64_PREFIX);
    if (len < prefix_len || memcmp(text, BASE64_PREFIX, prefix_len) != 0)
        return false;
    const char *at = text + prefix_len, *end = text + len;
    const char *colon = memchr(at, ':', (size_t)(end - at));
    uint64_t number;
    if (!colon || !number_parse_u64(at, (size_t)(colon - at), &number) || number > UINT8_MAX)
        return false;
    *type = (uint8_t)number;

    bytes->len = 0;
    unsigned bits = 0, bit_count = 0;
    for (at = colon + 1; at < end; at++) {
        if (*at == '\n' || *at == '=')
            continue;
        int digit =
            digit_value("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", *at);
        if (digit < 0)
            return false;
        bits = bits << 6 | (unsigned)digit;
        bit_count += 6;
        if (bit_count >= 8) {
            bit_count -= 8;
            buf_char(bytes, (char)(bits >> bit_count));
        }
    }
    return true;
}

static uint32_t read_hex4(struct cursor *cur)
{
    uint32_t unit = 0;
    for (int i = 0; i < 4; i++) {
        int digit = digit_value("0123456789abcdefABCDEF", (char)cursor_u8(cur));
        if (digit < 0)
            cursor_fail(cur);
        unit = unit << 4 | ((uint32_t)(digit < 16 ? digit : digit - 6) & 15);
    }
    return unit;
}

/* Reads what follows a backslash. */
static uint32_t read_escape(struct cursor *cur)
{
    char letter = (char)cursor_u8(cur);
    if (letter != 'u') {
        int which = digit_value("\"\\/bfnrt", letter);
        if (which >= 0)
            return (uint8_t) "\"\\/\b\f\n\r\t"[which];
        cursor_fail(cur);
        return 0;
    }
    uint32_t unit = read_hex4(cur);
    struct cursor after = *cur;
    if ((unit & 0xfc00) != 0xd800 || cursor_u8(&after) != '\\' || cursor_u8(&after) != 'u')
        return unit;
    uint32_t low = read_hex4(&after);
    if ((low & 0xfc00) != 0xdc00)
        return unit;
    *cur = after;
    return 0x10000 + ((unit & 0x3ff) << 10 | (low & 0x3ff));
}

bool json_read_string(struct cursor *cur, struct buf *out)
{
    out->len = 0;
    if (cursor_u8(cur) != '"')
        return false;
    for (;;) {
        const uint8_t *start = cur->at;
        while (cur->at < cur->end && *cur->at != '"' && *cur->at != '\\')
            cur->at++;
        buf_add(out, start, (size_t)(cur->at - start));
        if (cursor_u8(cur) != '\\')
            return !cur->failed;
        buf_end(out, utf8_put(buf_reserve(out, UTF8_MAX_LEN), read_escape(cur)));
    }
}
