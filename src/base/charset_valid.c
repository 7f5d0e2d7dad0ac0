/* The check for valid UTF-8, which runs on nearly every string that is printed. */
#include "base/charset.h"
#include "base/cpu.h"
#include "base/utf8.h"

#ifdef CPU_X86
#include <immintrin.h>

#define ALWAYS_INLINE inline __attribute__((always_inline))

/* 0xFF in each place where `bytes` holds `value`. */
static inline __m128i equals(__m128i bytes, uint8_t value)
{
    return _mm_cmpeq_epi8(bytes, _mm_set1_epi8((char)value));
}

/* 0xFF in each place that holds 0x80 or more, but less than `limit`. */
static inline __m128i high_below(__m128i bytes, uint8_t limit)
{
    return _mm_cmplt_epi8(bytes, _mm_set1_epi8((char)limit));
}

/* Not zero in each place that holds more than `limit`. */
static inline __m128i above(__m128i bytes, uint8_t limit)
{
    return _mm_subs_epu8(bytes, _mm_set1_epi8((char)limit));
}

/* Not zero in each place of `block` whose byte cannot follow the three before it. */
static inline __m128i faults_in(__m128i previous, __m128i block)
{
    __m128i back1 = _mm_slli_si128(block, 1) | _mm_srli_si128(previous, 15);
    __m128i back2 = _mm_slli_si128(block, 2) | _mm_srli_si128(previous, 14);
    __m128i back3 = _mm_slli_si128(block, 3) | _mm_srli_si128(previous, 13);
    __m128i must_continue = above(back1, 0xbf) | above(back2, 0xdf) | above(back3, 0xef);
    __m128i misplaced = _mm_cmpeq_epi8(equals(must_continue, 0), high_below(block, 0xc0));

    __m128i below_a0 = high_below(block, 0xa0);
    __m128i below_90 = high_below(block, 0x90);
    __m128i overlong = equals(block, 0xc0) | equals(block, 0xc1) |
                       (equals(back1, 0xe0) & below_a0) | (equals(back1, 0xf0) & below_90);
    __m128i surrogate = equals(back1, 0xed) & ~below_a0;
    __m128i too_large = above(block, 0xf4) | (equals(back1, 0xf4) & ~below_90);
    return misplaced | overlong | surrogate | too_large;
}

/*
 * The same by Keiser and Lemire's method. Each kind of fault is a bit, which three tables set for
 * the halves of a byte and the top of the next; it has happened where all three agree.
 */
CPU_AVX2 static inline __m128i faults_by_tables(__m128i previous, __m128i block)
{
    enum {
        SHORT = 1,       /* A lead, then no continuation. */
        LONG = 2,        /* ASCII, then a continuation. */
        OVERLONG_3 = 4,  /* E0 80-9F */
        LARGE = 8,       /* F4-FF 90-BF */
        SURROGATE = 16,  /* ED A0-BF */
        OVERLONG_2 = 32, /* C0-C1 80-BF */
        BAD_80 = 64,     /* F0 or F5-FF, then 80-8F. */
        PAIR = -128,     /* Two continuations, which is right only as the third or fourth byte. */
        ANY = SHORT | LONG | PAIR,
        HIGH = ANY | LARGE | BAD_80,
        FOLLOWS = LONG | OVERLONG_2 | PAIR,
    };
    const __m128i by_top = _mm_setr_epi8(LONG, LONG, LONG, LONG, LONG, LONG, LONG, LONG, PAIR, PAIR,
                                         PAIR, PAIR, SHORT | OVERLONG_2, SHORT,
                                         SHORT | OVERLONG_3 | SURROGATE, SHORT | LARGE | BAD_80);
    const __m128i by_bottom = _mm_setr_epi8(
        ANY | OVERLONG_2 | OVERLONG_3 | BAD_80, ANY | OVERLONG_2, ANY, ANY, ANY | LARGE, HIGH, HIGH,
        HIGH, HIGH, HIGH, HIGH, HIGH, HIGH, HIGH | SURROGATE, HIGH, HIGH);
    const __m128i by_next = _mm_setr_epi8(SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT, SHORT,
                                          FOLLOWS | OVERLONG_3 | BAD_80,
                                          FOLLOWS | OVERLONG_3 | LARGE, FOLLOWS | SURROGATE | LARGE,
                                          FOLLOWS | SURROGATE | LARGE, SHORT, SHORT, SHORT, SHORT);
    const __m128i half = _mm_set1_epi8(15);
    __m128i back1 = _mm_alignr_epi8(block, previous, 15);
    __m128i faults = _mm_shuffle_epi8(by_top, _mm_srli_epi16(back1, 4) & half) &
                     _mm_shuffle_epi8(by_bottom, back1 & half) &
                     _mm_shuffle_epi8(by_next, _mm_srli_epi16(block, 4) & half);
    __m128i is_late = above(_mm_alignr_epi8(block, previous, 14), 0xe0 - 0x80) |
                      above(_mm_alignr_epi8(block, previous, 13), 0xf0 - 0x80);
    return faults ^ (is_late & _mm_set1_epi8(PAIR));
}

/* Up to 8 bytes, padded with zeros. Two loads that overlap spare a loop. */
static inline uint64_t load_short(const uint8_t *at, size_t len)
{
    if (len >= 4) {
        uint32_t first, last;
        memcpy(&first, at, 4);
        memcpy(&last, at + len - 4, 4);
        return first | (uint64_t)last << 8 * (len - 4);
    }
    if (len == 0)
        return 0;
    return at[0] | (uint64_t)at[len / 2] << 8 * (len / 2) | (uint64_t)at[len - 1] << 8 * (len - 1);
}

/* Fewer than 16 bytes, padded with zeros, which show up a character that is cut short. */
static inline __m128i load_tail(const uint8_t *at, size_t len)
{
    if (len <= 8)
        return _mm_set_epi64x(0, (long long)load_short(at, len));
    uint64_t first, last;
    memcpy(&first, at, 8);
    memcpy(&last, at + len - 8, 8);
    return _mm_set_epi64x((long long)(last >> 8 * (16 - len)), (long long)first);
}

static ALWAYS_INLINE bool is_valid(const uint8_t *at, size_t len, __m128i (*find)(__m128i, __m128i))
{
    __m128i previous = _mm_setzero_si128();
    __m128i faults = previous;
    for (; len >= 16; at += 16, len -= 16) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        if (_mm_movemask_epi8(previous | block))
            faults |= find(previous, block);
        previous = block;
    }
    __m128i tail = load_tail(at, len);
    if (_mm_movemask_epi8(previous | tail))
        faults |= find(previous, tail);
    return _mm_movemask_epi8(equals(faults, 0)) == 0xffff;
}

CPU_AVX2 static bool is_valid_by_tables(const uint8_t *at, size_t len)
{
    return is_valid(at, len, faults_by_tables);
}

bool charset_is_valid_utf8(const void *text, size_t len)
{
    return cpu_has_avx2 ? is_valid_by_tables(text, len) : is_valid(text, len, faults_in);
}

#else

bool charset_is_valid_utf8(const void *text, size_t len)
{
    if (len == 0)
        return true;
    for (const uint8_t *at = text, *end = at + len; at < end;) {
        uint64_t word = UINT64_MAX;
        if (end - at >= 8)
            memcpy(&word, at, 8);
        if (!(word & 0x8080808080808080U))
            at += 8;
        else if (utf8_next(&at, end) == UTF8_INVALID)
            return false;
    }
    return true;
}

#endif
