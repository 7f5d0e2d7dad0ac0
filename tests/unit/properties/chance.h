/* Seeded random choices. DBWEIR_TEST_SEED gives other cases, and a failure names its own. */
#pragma once

#include "unit.h"

#include "base/buf.h"

#include <inttypes.h>

#define PICK(options) (options)[below(COUNT_OF(options))]
#define REQUIRE(holds, format, ...)                                                                \
    do {                                                                                           \
        if (!(holds))                                                                              \
            fail_msg("seed %" PRIu64 ": " format, test_seed(), __VA_ARGS__);                       \
    } while (0)

static uint64_t chance_state;

static inline uint64_t test_seed(void)
{
    const char *text = getenv("DBWEIR_TEST_SEED");
    return text && *text ? strtoull(text, NULL, 10) : 1;
}

/* The set-up of each test, so that its cases do not depend on the others. */
static inline int reseed(void **state)
{
    (void)state;
    chance_state = test_seed();
    return 0;
}

/* SplitMix64. */
static inline uint64_t any_bits(void)
{
    uint64_t bits = chance_state += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

static inline unsigned below(size_t limit)
{
    return (unsigned)(any_bits() % limit);
}

/* Of any width, and often with runs of equal bits at either end. */
static inline uint64_t any_number(void)
{
    uint64_t number = below(4) ? any_bits() : UINT64_MAX;
    number >>= below(64);
    number <<= below(2) ? below(64) : 0;
    return below(4) ? number : ~number;
}

static inline void add_bytes(struct buf *out, size_t count)
{
    while (count--)
        buf_char(out, (char)(below(2) ? below(256) : (unsigned)"\0\\'\"`\n\r\032%"[below(9)]));
}

/* UTF-8 with all that must be quoted somewhere, but for NUL. It starts and ends with no space. */
static inline void add_text(struct buf *out, size_t characters)
{
    static const char *const options[] = {
        " ", "a", "Z", "7", "'", "\"", "`", "\\", "\n", "\t", "%",  "@",    ":",    "/",
        "?", "&", "=", "#", ".", ",",  "*", "[",  ";",  "é",  "仓", "\033", "\177", "-"};
    for (size_t i = 0; i < characters; i++) {
        bool is_edge = !i || i + 1 == characters;
        buf_str(out, options[is_edge + below(COUNT_OF(options) - is_edge)]);
    }
}

/* As SELECT prints a DECIMAL(precision, scale). */
static inline void add_decimal(struct buf *out, unsigned precision, unsigned scale)
{
    unsigned whole = below(precision - scale + 1), style = below(4);
    size_t start = out->len;
    buf_str(out, whole ? "" : "0");
    for (unsigned i = 0; i < whole + scale; i++) {
        unsigned digit = style == 0 ? 9 : style == 1 && below(8) ? 0 : below(10);
        buf_printf(out, "%s%u", i == whole ? "." : "", whole && !i && !digit ? 1 : digit);
    }
    const char *digits = buf_text(out) + start;
    if (below(2) && digits[strspn(digits, "0.")]) {
        buf_char(out, '-');
        memmove(out->data + start + 1, out->data + start, out->len - start - 1);
        out->data[start] = '-';
    }
}
