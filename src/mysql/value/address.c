/* In the log, all three types have their bytes in the order in which the text shows them. */
#include "mysql/value/address.h"

#include "base/number.h"

enum {
    INET6_WORDS = 8
};

static const char hex_digits[] = "0123456789abcdef";

char *address_put_uuid(char *out, const uint8_t bytes[16])
{
    for (size_t i = 0; i < 16; i++) {
        if (i == 4 || i == 6 || i == 8 || i == 10)
            *out++ = '-';
        *out++ = hex_digits[bytes[i] >> 4];
        *out++ = hex_digits[bytes[i] & 15];
    }
    return out;
}

char *address_put_inet4(char *out, const uint8_t bytes[4])
{
    for (size_t i = 0; i < 4; i++) {
        if (i > 0)
            *out++ = '.';
        out = number_put_u64(out, bytes[i]);
    }
    return out;
}

static unsigned word_at(const uint8_t *bytes, size_t index)
{
    return (unsigned)bytes[2 * index] << 8 | bytes[2 * index + 1];
}

static char *put_word(char *out, unsigned word)
{
    for (unsigned shift = 12; shift > 0; shift -= 4) {
        if (word >> shift)
            *out++ = hex_digits[word >> shift & 15];
    }
    *out = hex_digits[word & 15];
    return out + 1;
}

char *address_put_inet6(char *out, const uint8_t bytes[16])
{
    /* "::" stands for the first of the longest runs of zeros, even of one, unlike in RFC 5952. */
    size_t gap_at = INET6_WORDS, gap_len = 0;
    for (size_t i = 0, run = 0; i < INET6_WORDS; i++) {
        run = word_at(bytes, i) == 0 ? run + 1 : 0;
        if (run > gap_len) {
            gap_len = run;
            gap_at = i + 1 - run;
        }
    }
    bool holds_inet4 =
        gap_at == 0 && (gap_len == 6 || (gap_len == 5 && word_at(bytes, 5) == 0xffff));
    for (size_t i = 0; i < INET6_WORDS; i++) {
        if (i == gap_at) {
            if (i == 0)
                *out++ = ':';
            *out++ = ':';
            i += gap_len - 1;
        } else if (i == 6 && holds_inet4) {
            return address_put_inet4(out, bytes + 12);
        } else {
            out = put_word(out, word_at(bytes, i));
            if (i + 1 < INET6_WORDS)
                *out++ = ':';
        }
    }
    return out;
}
