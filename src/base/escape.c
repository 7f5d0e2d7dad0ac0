/*
 * Most strings need no escape, so they are tested and copied 16 bytes at a time. The compiler turns
 * the vector type into SSE2 or NEON, or into plain words where there is neither. A block that holds
 * a special byte is spread out by a shuffle where there is AVX2, and else taken byte by byte.
 */
#include "base/escape.h"

#include "base/charset.h"
#include "base/cpu.h"

#ifdef CPU_X86
#include <immintrin.h>
#endif

#define ALWAYS_INLINE inline __attribute__((always_inline))
#define NEVER_INLINE __attribute__((noinline))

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
#ifdef CPU_X86
    return _mm_movemask_epi8((__m128i)bytes) != 0;
#else
    block_halves halves = (block_halves)bytes;
    return ((halves[0] | halves[1]) & 0x8080808080808080U) != 0;
#endif
}

static ALWAYS_INLINE block load(const void *at)
{
    block bytes;
    memcpy(&bytes, at, BLOCK_SIZE);
    return bytes;
}

static ALWAYS_INLINE block find_quotes(block bytes, enum syntax syntax)
{
    uint8_t quote = syntax == SYNTAX_JSON ? '"' : '\'';
    return (block)((bytes == quote) | (bytes == '\\'));
}

/* True means that no byte needs an escape. It gathers their bits in `seen`. */
static ALWAYS_INLINE bool is_plain(block bytes, enum syntax syntax, block *seen)
{
    *seen |= bytes;
    return !any_top_bit((block)((bytes & 0xe0) == 0) | find_quotes(bytes, syntax));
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

/* Copies what is plain at the start, and gives its length. It may stop a block early. */
static ALWAYS_INLINE size_t copy_plain(char *out, const uint8_t *at, size_t len, enum syntax syntax,
                                       block *seen)
{
    if (len < BLOCK_SIZE)
        return len && is_plain(copy_short(out, at, len), syntax, seen) ? len : 0;
    size_t done = 0, last = len - BLOCK_SIZE;
    for (; done < last; done += BLOCK_SIZE) {
        block bytes = load(at + done);
        memcpy(out + done, &bytes, BLOCK_SIZE);
        if (!is_plain(bytes, syntax, seen))
            return done;
    }
    block bytes = load(at + last); /* It overlaps the one before. */
    memcpy(out + last, &bytes, BLOCK_SIZE);
    return is_plain(bytes, syntax, seen) ? len : done;
}

static NEVER_INLINE char *put_portably(char *out, const uint8_t *at, size_t len, enum syntax syntax)
{
    while (len) {
        size_t plain = copy_plain(out, at, len, syntax, &(block){0});
        size_t special = size_min(len - plain, BLOCK_SIZE);
        out = put_bytewise(out + plain, at + plain, special, syntax);
        at += plain + special;
        len -= plain + special;
    }
    return out;
}

#ifdef CPU_X86
/* For each set of eight bytes that need a backslash, the shuffle that takes it from place 8. */
static uint8_t spreads[256][BLOCK_SIZE];

__attribute__((constructor)) static void make_spreads(void)
{
    for (unsigned set = 0; set < 256; set++) {
        memset(spreads[set], 8, BLOCK_SIZE);
        for (unsigned from = 0, to = 0; from < 8; from++, to++) {
            to += set >> from & 1;
            spreads[set][to] = (uint8_t)from;
        }
    }
}

CPU_AVX2 static ALWAYS_INLINE block shuffle(block bytes, block places)
{
    return (block)_mm_shuffle_epi8((__m128i)bytes, (__m128i)places);
}

/* Writes the first `len` of `bytes`, which came from `at`. */
CPU_AVX2 static ALWAYS_INLINE char *put_block(char *out, block bytes, const uint8_t *at, size_t len,
                                              enum syntax syntax)
{
    unsigned wanted = (1U << len) - 1;
    unsigned set = (unsigned)_mm_movemask_epi8((__m128i)find_quotes(bytes, syntax)) & wanted;
    if (any_top_bit((block)((bytes & 0xe0) == 0))) {
        block table = load(syntax == SYNTAX_JSON ? json_letters : sql_letters);
        block letters = shuffle(table, bytes) & (block)(bytes < BLOCK_SIZE);
        if (any_top_bit((block)((letters == 'u') | ((bytes & 0xf0) == 0x10))))
            return put_bytewise(out, at, len, syntax);
        set |= (unsigned)_mm_movemask_epi8((__m128i)(letters != 0)) & wanted;
        bytes = letters | (bytes & (block)(letters == 0));
    }
    __m128i backslashes = _mm_set1_epi8('\\');
    block first =
        shuffle((block)_mm_unpacklo_epi64((__m128i)bytes, backslashes), load(spreads[set & 0xff]));
    block second =
        shuffle((block)_mm_unpackhi_epi64((__m128i)bytes, backslashes), load(spreads[set >> 8]));
    memcpy(out, &first, BLOCK_SIZE);
    memcpy(out + 8 + __builtin_popcount(set & 0xff), &second, BLOCK_SIZE);
    return out + len + __builtin_popcount(set);
}

/* The string has at least BLOCK_SIZE bytes, though some may lie before `at`. */
CPU_AVX2 static ALWAYS_INLINE char *put_blocks(char *out, const uint8_t *at, size_t len,
                                               enum syntax syntax)
{
    static const block places = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    for (; len > BLOCK_SIZE; at += BLOCK_SIZE, len -= BLOCK_SIZE)
        out = put_block(out, load(at), at, BLOCK_SIZE, syntax);
    block last = shuffle(load(at + len - BLOCK_SIZE), places + (uint8_t)(BLOCK_SIZE - len));
    return put_block(out, last, at, len, syntax);
}

CPU_AVX2 static char *put_json_blocks(char *out, const uint8_t *at, size_t len)
{
    return put_blocks(out, at, len, SYNTAX_JSON);
}

CPU_AVX2 static char *put_sql_blocks(char *out, const uint8_t *at, size_t len)
{
    return put_blocks(out, at, len, SYNTAX_SQL);
}
#endif

/* Carries on after the `done` bytes that were plain. */
static ALWAYS_INLINE char *put_rest(char *out, const uint8_t *at, size_t len, size_t done,
                                    enum syntax syntax)
{
    if (done == len)
        return out + len;
#ifdef CPU_X86
    if (len >= BLOCK_SIZE && cpu_has_avx2)
        return (syntax == SYNTAX_JSON ? put_json_blocks : put_sql_blocks)(out + done, at + done,
                                                                          len - done);
#endif
    return put_portably(out + done, at + done, len - done, syntax);
}

static ALWAYS_INLINE bool is_ascii(const uint8_t *at, size_t len)
{
    if (len < BLOCK_SIZE)
        return false; /* The full check is as quick. */
    block seen = load(at + len - BLOCK_SIZE);
    for (size_t i = 0; i + BLOCK_SIZE < len; i += BLOCK_SIZE)
        seen |= load(at + i);
    return !any_top_bit(seen);
}

static NEVER_INLINE char *put_rest_checked(char *out, const uint8_t *at, size_t len, size_t done)
{
    return (done < len && is_ascii(at, len)) || charset_is_valid_utf8(at, len)
               ? put_rest(out, at, len, done, SYNTAX_JSON)
               : NULL;
}

char *escape_json(char *out, const void *text, size_t len)
{
    return put_rest(out, text, len, copy_plain(out, text, len, SYNTAX_JSON, &(block){0}),
                    SYNTAX_JSON);
}

char *escape_json_checked(char *out, const void *text, size_t len)
{
    block seen = {0};
    size_t done = copy_plain(out, text, len, SYNTAX_JSON, &seen);
    return done == len && !any_top_bit(seen) ? out + len : put_rest_checked(out, text, len, done);
}

char *escape_sql(char *out, const void *bytes, size_t len)
{
    return put_rest(out, bytes, len, copy_plain(out, bytes, len, SYNTAX_SQL, &(block){0}),
                    SYNTAX_SQL);
}
