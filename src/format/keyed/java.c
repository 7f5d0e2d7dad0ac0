#include "format/keyed/java.h"

#include "base/number.h"
#include "base/utf8.h"

#include <ctype.h>
#include <math.h>

/* A positive number is d.ddd times ten to the `exponent`. */
struct digits {
    char text[NUMBER_MAX_LEN];
    int count, exponent;
};

static struct digits digits_of(double value, bool is_single)
{
    char text[NUMBER_MAX_LEN + 1];
    *(is_single ? number_put_float(text, (float)value) : number_put_scientific(text, value)) = '\0';
    struct digits digits = {.exponent = -1};
    bool in_fraction = false;
    const char *at = text;
    for (; *at && *at != 'e'; at++) {
        if (*at == '.') {
            in_fraction = true;
        } else if (*at == '0' && !digits.count) {
            digits.exponent -= in_fraction;
        } else {
            digits.text[digits.count++] = *at;
            digits.exponent += !in_fraction;
        }
    }
    digits.exponent += *at ? (int)strtol(at + 1, NULL, 10) : 0;
    while (digits.count > 1 && digits.text[digits.count - 1] == '0')
        digits.count--;
    return digits;
}

void java_put_number(struct buf *out, double value, unsigned manner)
{
    if (!isfinite(value)) {
        buf_str(out, isnan(value) ? "\"NaN\"" : value < 0 ? "\"-Infinity\"" : "\"Infinity\"");
        return;
    }
    if (signbit(value))
        buf_char(out, '-');
    struct digits digits =
        value == 0 ? (struct digits){0} : digits_of(fabs(value), manner & JAVA_SINGLE);
    bool plain = manner & JAVA_NO_EXPONENT || (digits.exponent >= -3 && digits.exponent < 7);
    int point = plain ? digits.exponent + 1 : 1; /* How many digits come before it. */
    char *at = buf_reserve(out, (size_t)abs(point) + NUMBER_MAX_LEN);
    for (int i = point > 0 ? 0 : point - 1; i < digits.count || i <= point; i++) {
        if (i == point)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < digits.count ? digits.text[i] : '0');
    }
    buf_end(out, at);
    if (!plain) {
        buf_char(out, 'E');
        buf_i64(out, digits.exponent);
    }
}

void java_respell_json(struct buf *json, size_t start)
{
    while (start < json->len && json->data[start] != '\\' && (uint8_t)json->data[start] < 0xf0)
        start++;
    if (start == json->len)
        return;
    size_t len = json->len - start;
    char *rest = mem_strndup(json->data + start, len);
    json->len = start;
    for (const uint8_t *at = (const uint8_t *)rest, *end = at + len; at < end;) {
        if (*at >= 0xf0) {
            uint32_t code = utf8_next(&at, end);
            buf_printf(json, "\\u%04X\\u%04X", 0xd7c0 + (code >> 10), 0xdc00 | (code & 0x3ff));
            continue;
        }
        size_t step = size_min(*at != '\\' ? 1 : at[1] == 'u' ? 6 : 2, (size_t)(end - at));
        for (size_t i = 0; i < step; i++, at++)
            buf_char(json, (char)(i < 2 ? *at : toupper(*at)));
    }
    free(rest);
}
