/*
 * Most strings need no escape, so they are tested and copied 16 bytes at a time, and only a block
 * that holds a special byte is taken byte by byte. The compiler turns the vector type into SSE2 or
 * NEON, or into plain words where there is neither.
 */
#include "base/escape.h"

#include "base/charset.h"

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))

enum {
    BLOCK_SIZE = 16
};

typedef uint8_t block __attribute__((vector_size(BLOCK_SIZE)));
typedef uint64_t block_halves __attribute__((vector_size(BLOCK_SIZE)));

enum syntax {
    SYNTAX_JSON,
    SYNTAX_SQL,
};

/* What follows the backslash, for the bytes that need one. */
static const char json_letters[256] = {'u', 'u', 'u', 'u', 'u', 'u',         'u',          'u', 'b',
                                       't', 'n', 'u', 'f', 'r', 'u',         'u',          'u', 'u',
                                       'u', 'u', 'u', 'u', 'u', 'u',         'u',          'u', 'u',
                                       'u', 'u', 'u', 'u', 'u', ['"'] = '"', ['\\'] = '\\'};
static const char sql_letters[256] = {
    [0] = '0', ['\n'] = 'n', ['\r'] = 'r', [0x1a] = 'Z', ['\''] = '\'', ['\\'] = '\\',
};

static ALWAYS_INLINE bool any_top_bit(block bytes)
{
#ifdef __SSE2__
    return _mm_movemask_epi8((__m128i)bytes) != 0;
#else
    block_halves halves = (block_halves)bytes;
    return ((halves[0] | halves[1]) & 0x8080808080808080U) != 0;
#endif
}

/* False means that no byte needs an escape. */
static ALWAYS_INLINE bool may_need_escape(block bytes, enum syntax syntax)
{
    uint8_t quote = syntax == SYNTAX_JSON ? '"' : '\'';
    return any_top_bit((block)((bytes < 0x20) | (bytes == quote) | (bytes == '\\')));
}

static ALWAYS_INLINE char *put_bytewise(char *out, const uint8_t *at, size_t len,
                                        enum syntax syntax)
{
    for (size_t i = 0; i < len; i++) {
        uint8_t byte = at[i];
        char letter = (syntax == SYNTAX_JSON ? json_letters : sql_letters)[byte];
        /* No branch here: where quotes fall is hard to predict. */
        *out = '\\';
        out += letter != 0;
        *out++ = (char)(letter ? letter : (char)byte);
        if (syntax == SYNTAX_JSON && letter == 'u') {
            *out++ = '0';
            *out++ = '0';
            *out++ = (char)('0' + (byte >> 4));
            *out++ = "0123456789abcdef"[byte & 15];
        }
    }
    return out;
}

/* Copies 1 to 15 bytes, and returns a block that holds each of them and nothing else. */
static ALWAYS_INLINE block copy_short(char *out, const uint8_t *at, size_t len)
{
    if (len >= 8) {
        uint64_t first, last;
        memcpy(&first, at, 8);
        memcpy(&last, at + len - 8, 8);
        memcpy(out, &first, 8);
        memcpy(out + len - 8, &last, 8);
        return (block)(block_halves){first, last};
    }
    uint32_t first, last;
    if (len >= 4) {
        memcpy(&first, at, 4);
        memcpy(&last, at + len - 4, 4);
        memcpy(out, &first, 4);
        memcpy(out + len - 4, &last, 4);
    } else {
        first = at[0] * 0x01010101U;
        last = (at[len / 2] | (uint32_t)at[len - 1] << 8) * 0x00010001U;
        out[0] = (char)at[0];
        out[len / 2] = (char)at[len / 2];
        out[len - 1] = (char)at[len - 1];
    }
    uint64_t both = (uint64_t)first << 32 | last;
    return (block)(block_halves){both, both};
}

/* Also gathers the bits of all bytes in `seen`. */
static ALWAYS_INLINE char *put_escaped(char *out, const uint8_t *at, size_t len, enum syntax syntax,
                                       block *seen)
{
    if (len == 0)
        return out;
    if (len < BLOCK_SIZE) {
        *seen = copy_short(out, at, len);
        return may_need_escape(*seen, syntax) ? put_bytewise(out, at, len, syntax) : out + len;
    }
    block bytes;
    for (; len > BLOCK_SIZE; at += BLOCK_SIZE, len -= BLOCK_SIZE) {
        memcpy(&bytes, at, BLOCK_SIZE);
        memcpy(out, &bytes, BLOCK_SIZE);
        *seen |= bytes;
        out = may_need_escape(bytes, syntax) ? put_bytewise(out, at, BLOCK_SIZE, syntax)
                                             : out + BLOCK_SIZE;
    }
    /* The last block overlaps the one before. If it is plain, so is the output that it covers. */
    memcpy(&bytes, at + len - BLOCK_SIZE, BLOCK_SIZE);
    *seen |= bytes;
    if (may_need_escape(bytes, syntax))
        return put_bytewise(out, at, len, syntax);
    memcpy(out + len - BLOCK_SIZE, &bytes, BLOCK_SIZE);
    return out + len;
}

char *escape_json(char *out, const void *text, size_t len)
{
    block seen = {0};
    return put_escaped(out, text, len, SYNTAX_JSON, &seen);
}

char *escape_json_checked(char *out, const void *text, size_t len)
{
    block seen = {0};
    out = put_escaped(out, text, len, SYNTAX_JSON, &seen);
    return !any_top_bit(seen) || charset_is_valid_utf8(text, len) ? out : NULL;
}

char *escape_sql(char *out, const void *bytes, size_t len)
{
    block seen = {0};
    return put_escaped(out, bytes, len, SYNTAX_SQL, &seen);
}

static char *put_base64_group(char *out, uint32_t bits)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    out[0] = digits[bits >> 18];
    out[1] = digits[bits >> 12 & 63];
    out[2] = digits[bits >> 6 & 63];
    out[3] = digits[bits & 63];
    return out + 4;
}

char *escape_base64(char *out, const void *bytes, size_t len)
{
    const uint8_t *at = bytes;
    for (; len >= 3; at += 3, len -= 3)
        out = put_base64_group(out, (uint32_t)at[0] << 16 | (uint32_t)at[1] << 8 | at[2]);
    if (len > 0) {
        out = put_base64_group(out, (uint32_t)at[0] << 16 | (len == 2 ? (uint32_t)at[1] << 8 : 0));
        memset(out - (3 - len), '=', 3 - len);
    }
    return out;
}

char *escape_hex(char *out, const void *bytes, size_t len)
{
    static const char digits[] = "0123456789ABCDEF";
    const uint8_t *at = bytes;
    for (size_t i = 0; i < len; i++) {
        uint8_t byte = at[i];
        *out++ = digits[byte >> 4];
        *out++ = digits[byte & 15];
    }
    return out;
}
