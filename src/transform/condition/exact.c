#include "transform/condition/exact.h"

#include "base/number.h"

enum {
    WORD_DIGITS = 9,    /* The server keeps decimals in words of this many digits, */
    QUOTIENT_GAIN = 4,  /* and gives a quotient at least this many more than its operands. */
    LONGEST_UNITS = 40, /* Digits. */
};

/* A number's text, less the zeros that do not count. */
struct digits {
    bool negative;
    const char *whole, *fraction;
    size_t whole_len, fraction_len, scale;
};

static size_t count_digits(const char *at, const char *end)
{
    size_t count = 0;
    while (at + count < end && at[count] >= '0' && at[count] <= '9')
        count++;
    return count;
}

static bool split(const char *text, size_t len, struct digits *out)
{
    const char *end = text + len;
    *out = (struct digits){len && *text == '-', text + (len && (*text == '-' || *text == '+'))};
    out->whole_len = count_digits(out->whole, end);
    out->fraction = out->whole + out->whole_len;
    out->fraction += out->fraction < end && *out->fraction == '.';
    out->scale = out->fraction_len = count_digits(out->fraction, end);
    bool is_number = out->fraction + out->scale == end && out->whole_len + out->scale;
    for (; out->whole_len && *out->whole == '0'; out->whole_len--)
        out->whole++;
    while (out->fraction_len && out->fraction[out->fraction_len - 1] == '0')
        out->fraction_len--;
    out->negative &= out->whole_len || out->fraction_len;
    return is_number;
}

static bool push_digit(__int128 *units, int digit)
{
    return !__builtin_mul_overflow(*units, 10, units) &&
           !__builtin_add_overflow(*units, digit, units);
}

/* Leaves the number alone if it would not fit. */
static bool widen(struct exact *number, unsigned scale)
{
    struct exact wider = *number;
    for (; wider.scale < scale; wider.scale++) {
        if (!push_digit(&wider.units, 0))
            return false;
    }
    *number = wider;
    return true;
}

bool exact_parse(const char *text, size_t len, struct exact *out)
{
    struct digits digits;
    if (!split(text, len, &digits))
        return false;
    *out = (struct exact){.scale = (unsigned)digits.fraction_len};
    bool fits = true;
    for (size_t i = 0; fits && i < digits.whole_len + digits.fraction_len; i++) {
        int digit = i < digits.whole_len ? digits.whole[i] : digits.fraction[i - digits.whole_len];
        fits = push_digit(&out->units, digits.negative ? '0' - digit : digit - '0');
    }
    if (fits)
        widen(out, (unsigned)digits.scale);
    else
        *out = (struct exact){.wide = text, .wide_len = (unsigned)len};
    return true;
}

void exact_put(struct buf *out, const struct exact *number)
{
    if (number->wide) {
        buf_add(out, number->wide, number->wide_len);
        return;
    }
    char reversed[LONGEST_UNITS];
    size_t count = 0;
    for (__int128 rest = number->units; rest; rest /= 10)
        reversed[count++] = (char)('0' + abs((int)(rest % 10)));
    buf_str(out, number->units < 0 ? "-" : "");
    for (size_t at = size_max(count, number->scale + 1); at--;) {
        buf_char(out, (char)(at < count ? reversed[at] : '0'));
        buf_str(out, at && at == number->scale ? "." : "");
    }
}

double exact_to_double(const struct exact *number)
{
    /* One division of two exact doubles rounds as reading the text would. */
    const __int128 exactly = (__int128)1 << 53;
    if (!number->wide && number->units < exactly && number->units > -exactly &&
        number->scale < COUNT_OF(number_powers_of_ten))
        return (double)(int64_t)number->units / (double)number_powers_of_ten[number->scale];
    struct buf text = {0};
    exact_put(&text, number);
    double value = 0;
    bool has_plus = text.data[0] == '+';
    number_parse_double(text.data + has_plus, text.len - has_plus, &value);
    buf_free(&text);
    return value;
}

static int compare_sizes(const struct digits *a, const struct digits *b)
{
    if (a->whole_len != b->whole_len)
        return a->whole_len < b->whole_len ? -1 : 1;
    int order = memcmp(a->whole, b->whole, a->whole_len);
    if (!order)
        order = memcmp(a->fraction, b->fraction, size_min(a->fraction_len, b->fraction_len));
    return order ? order
                 : (a->fraction_len > b->fraction_len) - (a->fraction_len < b->fraction_len);
}

static bool align(struct exact *a, struct exact *b)
{
    return !a->wide && !b->wide && widen(a, b->scale) && widen(b, a->scale);
}

int exact_compare_scales(const struct exact *a, const struct exact *b)
{
    struct exact numbers[] = {*a, *b};
    if (align(&numbers[0], &numbers[1]))
        return (numbers[0].units > numbers[1].units) - (numbers[0].units < numbers[1].units);
    struct buf texts[2] = {0};
    struct digits digits[2];
    for (size_t i = 0; i < 2; i++) {
        exact_put(&texts[i], &numbers[i]);
        split(texts[i].data, texts[i].len, &digits[i]);
    }
    int order = digits[0].negative != digits[1].negative ? 1 : compare_sizes(digits, digits + 1);
    buf_free(&texts[0]);
    buf_free(&texts[1]);
    return digits[0].negative ? -order : order;
}

static void trim(struct exact *number)
{
    for (; number->scale && number->units % 10 == 0; number->scale--)
        number->units /= 10;
}

static unsigned in_whole_words(unsigned digits)
{
    return (digits + WORD_DIGITS - 1) / WORD_DIGITS * WORD_DIGITS;
}

static bool divide(struct exact *a, struct exact b)
{
    unsigned scale = (unsigned)size_max(in_whole_words(a->scale) + in_whole_words(b.scale),
                                        in_whole_words(a->scale + b.scale + QUOTIENT_GAIN));
    __int128 quotient = a->units / b.units, rest = a->units % b.units;
    for (unsigned more = scale - a->scale + b.scale; more; more--) {
        if (!push_digit(&rest, 0) || !push_digit(&quotient, (int)(rest / b.units)))
            return false;
        rest %= b.units;
    }
    *a = (struct exact){quotient, scale};
    return true;
}

static bool try_calculating(char operation, struct exact *a, struct exact b)
{
    if (operation == '/')
        return divide(a, b);
    if (operation == '*') {
        a->scale += b.scale;
        return !__builtin_mul_overflow(a->units, b.units, &a->units);
    }
    if (!align(a, &b))
        return false;
    if (operation == '+')
        return !__builtin_add_overflow(a->units, b.units, &a->units);
    if (operation == '-')
        return !__builtin_sub_overflow(a->units, b.units, &a->units);
    *a = operation == '%' ? (struct exact){a->units % b.units, a->scale}
                          : (struct exact){a->units / b.units};
    return true;
}

bool exact_calculate(char operation, struct exact *a, struct exact b)
{
    const __int128 lowest = (__int128)((unsigned __int128)1 << 127); /* It has no negative. */
    struct exact first = *a;
    if (a->wide || b.wide || a->units == lowest)
        return false;
    if (try_calculating(operation, a, b))
        return true;
    *a = first;
    trim(a);
    trim(&b);
    return operation != '/' && try_calculating(operation, a, b);
}

void exact_round(struct exact *number, unsigned scale)
{
    int last = 0;
    for (; !number->wide && number->scale > scale; number->scale--) {
        last = (int)(number->units % 10);
        number->units /= 10;
    }
    number->units += last / 5;
}
