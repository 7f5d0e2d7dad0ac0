/* Bytes as Base64 or as hexadecimal. */
#include "base/escape.h"

#include "base/cpu.h"

#include <stdint.h>
#include <string.h>

#ifdef CPU_X86
#include <immintrin.h>

enum {
    STEP_BYTES = 24,
    LOADED_BYTES = 28, /* Each half of the register loads 16 bytes, and uses 12. */
};

/* Muła and Lemire's method, for `steps` times STEP_BYTES. */
CPU_AVX2 static void put_base64_steps(char *out, const uint8_t *at, size_t steps)
{
    const __m256i groups = _mm256_broadcastsi128_si256(
        _mm_setr_epi8(1, 0, 2, 1, 4, 3, 5, 4, 7, 6, 8, 7, 10, 9, 11, 10));
    const char digit = '0' - 52;
    const __m256i offsets = _mm256_broadcastsi128_si256(
        _mm_setr_epi8('A', 'a' - 26, digit, digit, digit, digit, digit, digit, digit, digit, digit,
                      digit, '+' - 62, '/' - 63, 0, 0));
    for (; steps; steps--, at += STEP_BYTES, out += sizeof(__m256i)) {
        __m256i bytes = _mm256_shuffle_epi8(
            _mm256_loadu2_m128i((const __m128i *)(at + STEP_BYTES / 2), (const __m128i *)at),
            groups);
        /* A multiplication shifts two fields of six bits, each by its own distance. */
        __m256i values = _mm256_mulhi_epu16(bytes & _mm256_set1_epi32(0x0fc0fc00),
                                            _mm256_set1_epi32(0x04000040)) |
                         _mm256_mullo_epi16(bytes & _mm256_set1_epi32(0x003f03f0),
                                            _mm256_set1_epi32(0x01000010));
        /* 0 for a capital, 1 for a small letter, and from 2 for the rest. */
        __m256i range = _mm256_sub_epi8(_mm256_subs_epu8(values, _mm256_set1_epi8(51)),
                                        _mm256_cmpgt_epi8(values, _mm256_set1_epi8(25)));
        _mm256_storeu_si256((__m256i *)out,
                            _mm256_add_epi8(values, _mm256_shuffle_epi8(offsets, range)));
    }
}
#endif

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
#ifdef CPU_X86
    if (len >= LOADED_BYTES && cpu_has_avx2) {
        size_t steps = (len - LOADED_BYTES) / STEP_BYTES + 1;
        put_base64_steps(out, at, steps);
        out += steps * STEP_BYTES / 3 * 4;
        at += steps * STEP_BYTES;
        len -= steps * STEP_BYTES;
    }
#endif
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
