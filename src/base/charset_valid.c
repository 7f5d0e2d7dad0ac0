/* The check for valid UTF-8, which runs on nearly every string that is printed. */
#include "base/charset.h"
#include "base/utf8.h"

#ifdef __SSE2__
#include <emmintrin.h>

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

bool charset_is_valid_utf8(const void *text, size_t len)
{
    const uint8_t *at = text;
    __m128i previous = _mm_setzero_si128();
    __m128i faults = previous;
    for (; len >= 16; at += 16, len -= 16) {
        __m128i block = _mm_loadu_si128((const __m128i *)at);
        if (_mm_movemask_epi8(previous | block))
            faults |= faults_in(previous, block);
        previous = block;
    }
    __m128i tail = load_tail(at, len);
    if (_mm_movemask_epi8(previous | tail))
        faults |= faults_in(previous, tail);
    return _mm_movemask_epi8(equals(faults, 0)) == 0xffff;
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
