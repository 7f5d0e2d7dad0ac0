/*
 * Each side of the point is cut into groups of nine digits, of four bytes each, highest byte first:
 *
 *     leftover integer digits, whole groups . whole groups, leftover fraction digits
 *
 * A leftover group takes only the bytes that it needs. The very first bit is flipped, and all bits
 * of a negative number are inverted, so that values sort as bytes.
 */
#include "mysql/value/decimal.h"

#include "base/number.h"

enum {
    GROUP_DIGITS = 9
};

static const uint8_t group_sizes[GROUP_DIGITS + 1] = {0, 1, 1, 2, 2, 3, 3, 4, 4, 4};

struct groups {
    const uint8_t *at;
    uint32_t invert; /* All bits for a negative number. */
    uint32_t flip;   /* What to flip in the next group, from its first bit on. */
    bool invalid;
};

static inline struct groups groups_at(const uint8_t *bytes)
{
    uint32_t invert = bytes[0] & 0x80 ? 0 : UINT32_MAX;
    return (struct groups){.at = bytes, .invert = invert, .flip = invert ^ 1U << 31};
}

static inline uint32_t next_group(struct groups *groups, unsigned digits)
{
    const uint8_t *at = groups->at;
    unsigned size = group_sizes[digits];
    if (!size)
        return 0;
    uint32_t value =
        size == 4   ? (uint32_t)at[0] << 24 | (uint32_t)at[1] << 16 | (uint32_t)at[2] << 8 | at[3]
        : size == 3 ? (uint32_t)at[0] << 16 | (uint32_t)at[1] << 8 | at[2]
        : size == 2 ? (uint32_t)at[0] << 8 | at[1]
                    : at[0];
    value ^= groups->flip >> (32 - 8 * size);
    groups->flip = groups->invert;
    groups->at += size;
    groups->invalid |= value >= number_powers_of_ten[digits];
    return value;
}

static size_t side_size(unsigned digits)
{
    return digits / GROUP_DIGITS * group_sizes[GROUP_DIGITS] + group_sizes[digits % GROUP_DIGITS];
}

size_t decimal_size(unsigned precision, unsigned scale)
{
    return side_size(precision - scale) + side_size(scale);
}

bool decimal_read_narrow(const uint8_t *bytes, unsigned precision, unsigned scale, int64_t *scaled)
{
    struct groups groups = groups_at(bytes);
    unsigned whole = precision - scale;
    uint64_t value = next_group(&groups, whole % GROUP_DIGITS);
    for (unsigned i = whole / GROUP_DIGITS + scale / GROUP_DIGITS; i > 0; i--)
        value = value * number_powers_of_ten[GROUP_DIGITS] + next_group(&groups, GROUP_DIGITS);
    unsigned leftover = scale % GROUP_DIGITS;
    value = value * number_powers_of_ten[leftover] + next_group(&groups, leftover);
    *scaled = (int64_t)(groups.invert ? -value : value);
    return !groups.invalid;
}

static char *put_group(char *out, struct groups *groups, unsigned digits)
{
    uint32_t value = next_group(groups, digits);
    return number_put_padded(out, groups->invalid ? 0 : value, digits);
}

char *decimal_put(char *out, const uint8_t *bytes, unsigned precision, unsigned scale)
{
    struct groups groups = groups_at(bytes);
    unsigned whole = precision - scale;
    char digits[DECIMAL_MAX_DIGITS];
    char *end = put_group(digits, &groups, whole % GROUP_DIGITS);
    for (unsigned i = whole / GROUP_DIGITS + scale / GROUP_DIGITS; i > 0; i--)
        end = put_group(end, &groups, GROUP_DIGITS);
    end = put_group(end, &groups, scale % GROUP_DIGITS);
    if (groups.invalid)
        return NULL;

    const char *first = digits, *point = digits + whole;
    while (first < end && *first == '0')
        first++;
    if (groups.invert && first < end) /* Zero has no sign. */
        *out++ = '-';
    if (first >= point)
        *out++ = '0';
    while (first < point)
        *out++ = *first++;
    if (scale == 0)
        return out;
    *out++ = '.';
    memcpy(out, point, scale);
    return out + scale;
}
