#include "base/number.h"

#include <endian.h>

const char number_digit_pairs[200] = "00010203040506070809101112131415161718192021222324"
                                     "25262728293031323334353637383940414243444546474849"
                                     "50515253545556575859606162636465666768697071727374"
                                     "75767778798081828384858687888990919293949596979899";

const uint64_t number_powers_of_ten[20] = {1U,
                                           10U,
                                           100U,
                                           1000U,
                                           10000U,
                                           100000U,
                                           1000000U,
                                           10000000U,
                                           100000000U,
                                           1000000000U,
                                           10000000000U,
                                           100000000000U,
                                           1000000000000U,
                                           10000000000000U,
                                           100000000000000U,
                                           1000000000000000U,
                                           10000000000000000U,
                                           100000000000000000U,
                                           1000000000000000000U,
                                           10000000000000000000U};

char *number_put_padded(char *out, uint64_t value, unsigned width)
{
    char *at = out + width;
    for (; at - out >= 2; value /= 100) {
        at -= 2;
        number_put_2(at, (unsigned)(value % 100));
    }
    if (at > out)
        *out = (char)('0' + value % 10);
    return out + width;
}

/* Eight digits, the first in the lowest byte: each step halves every group within one word. */
static inline uint64_t spread_digits(uint64_t value)
{
    uint64_t fours = (uint32_t)value / 10000 | (uint64_t)((uint32_t)value % 10000) << 32;
    uint64_t high = (fours * 10486 >> 20) & 0x0000007f0000007fU;
    uint64_t twos = high | (fours - high * 100) << 16;
    high = (twos * 103 >> 10) & 0x000f000f000f000fU;
    return high | (twos - high * 10) << 8;
}

static inline char *put_digits(char *out, uint64_t digits, unsigned skipped)
{
    uint64_t text = htole64((digits | 0x3030303030303030U) >> 8 * skipped);
    memcpy(out, &text, sizeof text);
    return out + 8 - skipped;
}

__attribute__((noinline)) static char *put_long(char *out, uint64_t value)
{
    return put_digits(number_put_u64(out, value / 100000000), spread_digits(value % 100000000), 0);
}

/* There is no loop over the digits, since it would end at an unpredictable place. */
char *number_put_u64(char *out, uint64_t value)
{
    if (value < 100) {
        memcpy(out, number_digit_pairs + 2 * value + (value < 10), 2);
        return out + 2 - (value < 10);
    }
    if (value >= 100000000)
        return put_long(out, value);
    uint64_t digits = spread_digits(value);
    return put_digits(out, digits, (unsigned)__builtin_ctzll(digits) / 8);
}

char *number_put_i64(char *out, int64_t value)
{
    if (value >= 0)
        return number_put_u64(out, (uint64_t)value);
    *out = '-';
    return number_put_u64(out + 1, -(uint64_t)value);
}

bool number_parse_u64(const char *text, size_t len, uint64_t *value)
{
    uint64_t sum = 0;
    for (size_t i = 0; i < len; i++) {
        unsigned digit = (unsigned)(text[i] - '0');
        if (digit > 9 || __builtin_mul_overflow(sum, 10, &sum) ||
            __builtin_add_overflow(sum, digit, &sum))
            return false;
    }
    *value = sum;
    return len > 0;
}

bool number_parse_i64(const char *text, size_t len, int64_t *value)
{
    bool negative = len > 0 && text[0] == '-';
    uint64_t size;
    if (!number_parse_u64(text + negative, len - negative, &size) ||
        size > (uint64_t)INT64_MAX + negative)
        return false;
    *value = (int64_t)(negative ? -size : size);
    return true;
}
