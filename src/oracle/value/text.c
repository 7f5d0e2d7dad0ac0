#include "oracle/value/text.h"

#include "base/clock.h"
#include "base/cursor.h"
#include "base/escape.h"
#include "base/number.h"
#include "base/utf8.h"
#include "model/spelt.h"
#include "model/value.h"
#include "oracle/value/types.h"

#include <inttypes.h>
#include <math.h>

enum {
    MOST_DIGITS = 256, /* Oracle's numbers lie between 1E-130 and 1E126, with up to 40 digits. */
    NANO_DIGITS = 9,
    SECONDS_LEN = 19, /* YYYY-MM-DD hh:mm:ss */
    SPELT_ROOM = 48,
    SECONDS_PER_DAY = 86400,
};

static const char not_a_number[] = "it is not a number";
static const char too_fine[] = "it has more fraction digits than its column";

static bool is_digit(unsigned c)
{
    return c - '0' < 10;
}

static bool at_digit(const struct cursor *cur)
{
    return cur->at < cur->end && is_digit(*cur->at);
}

static bool accept(struct cursor *cur, char wanted)
{
    bool found = cur->at < cur->end && *cur->at == (uint8_t)wanted;
    cur->at += found;
    return found;
}

static bool take_sign(struct cursor *cur)
{
    while (accept(cur, ' '))
        continue;
    return !accept(cur, '+') && accept(cur, '-');
}

/* Of up to nine digits, after `before` unless that is NUL. */
static unsigned take_field(struct cursor *cur, char before)
{
    unsigned value = 0, count = 0;
    bool led = !before || accept(cur, before);
    for (; count < NANO_DIGITS && at_digit(cur); count++)
        value = value * 10 + (*cur->at++ - '0');
    if (!led || !count)
        cursor_fail(cur);
    return value;
}

/* Numbers */

/* Its value is 0.digits times ten to the power of `point`. Neither end of `digits` is a zero. */
struct decimal {
    bool negative;
    int count, point;
    char digits[MOST_DIGITS];
};

static bool parse_decimal(struct cursor cur, struct decimal *number)
{
    number->negative = take_sign(&cur);
    int count = 0, point = 0;
    bool any = false;
    for (; count < MOST_DIGITS && at_digit(&cur); any = true) {
        number->digits[count] = (char)*cur.at++;
        point = count += count || number->digits[0] != '0';
    }
    for (accept(&cur, '.'); count < MOST_DIGITS && point > -MOST_DIGITS && at_digit(&cur);
         any = true) {
        number->digits[count] = (char)*cur.at++;
        point -= !count && number->digits[0] == '0';
        count += count || number->digits[0] != '0';
    }
    if (accept(&cur, 'E') || accept(&cur, 'e')) {
        int sign = take_sign(&cur) ? -1 : 1;
        point += sign * (int)take_field(&cur, '\0');
    }
    while (count && number->digits[count - 1] == '0')
        count--;
    number->count = count;
    number->point = count ? point : 0;
    return any && !cur.failed && !cursor_left(&cur) && abs(number->point) < MOST_DIGITS;
}

/* The quick way, for the usual number: digits, perhaps with a point, that fit a narrow column. */
static bool read_plain(const struct type *type, struct cursor cur, struct cell *cell)
{
    const uint8_t *at = cur.at;
    uint64_t value = 0;
    for (; at < cur.end && is_digit(*at); at++)
        value = value * 10 + (*at - '0');
    ptrdiff_t whole = at - cur.at, fraction = 0;
    for (at += at < cur.end && *at == '.'; at < cur.end && is_digit(*at); at++, fraction++)
        value = value * 10 + (*at - '0');
    if (at < cur.end || !whole || fraction > type->scale ||
        whole + type->scale > (ptrdiff_t)type->length)
        return false;
    cell->i = (int64_t)(value * number_powers_of_ten[type->scale - fraction]);
    return true;
}

static const char *read_decimal(const struct type *type, struct cursor cur, struct arena *arena,
                                struct cell *cell)
{
    if (!type_holds_bytes(type) && read_plain(type, cur, cell))
        return NULL;
    struct decimal number;
    if (!parse_decimal(cur, &number))
        return not_a_number;
    int fraction = number.count > number.point ? number.count - number.point : 0;
    int scale = type->scale == DECIMAL_ANY_SCALE ? fraction : type->scale;
    if (fraction > scale)
        return too_fine;
    if (!type_holds_bytes(type)) {
        if (number.point + scale > (int)type->length)
            return "it has more digits than its column";
        for (int i = 0; i < number.count; i++)
            cell->i = cell->i * 10 + (number.digits[i] - '0');
        cell->i *= (int64_t)number_powers_of_ten[number.point + scale - number.count];
        cell->i = number.negative ? -cell->i : cell->i;
        return NULL;
    }
    char *text = arena_alloc(arena, (size_t)(abs(number.point) + scale) + 3), *at = text;
    if (number.negative && number.count)
        *at++ = '-';
    if (number.point <= 0)
        *at++ = '0';
    for (int i = number.point < 0 ? number.point : 0; i < number.point + scale; i++) {
        if (i == number.point)
            *at++ = '.';
        *at++ = (char)(i >= 0 && i < number.count ? number.digits[i] : '0');
    }
    *cell = (struct cell){.bytes = text, .len = (uint32_t)(at - text)};
    return NULL;
}

static const char *read_float(const struct type *type, struct cursor cur, struct cell *cell)
{
    bool negative = take_sign(&cur);
    if (!number_parse_double((const char *)cur.at, cursor_left(&cur), &cell->d))
        return not_a_number;
    cell->d = isnan(cell->d) ? NAN : negative ? -cell->d : cell->d;
    if (type->kind == TYPE_FLOAT)
        cell->d = (float)cell->d;
    return NULL;
}

/* Times */

static unsigned take_nanos(struct cursor *cur)
{
    if (!accept(cur, '.') || !at_digit(cur))
        return 0;
    const uint8_t *start = cur->at;
    unsigned digits = take_field(cur, '\0');
    return cur->failed ? 0
                       : digits * (unsigned)number_powers_of_ten[NANO_DIGITS - (cur->at - start)];
}

static bool take_seconds(struct cursor *cur, struct datetime *at)
{
    const uint8_t *text = cursor_take(cur, SECONDS_LEN);
    if (!text || text[4] != '-' || text[7] != '-' || text[10] != ' ' || text[13] != ':' ||
        text[16] != ':')
        return false;
    static const uint8_t places[] = {0, 2, 5, 8, 11, 14, 17};
    unsigned pairs[COUNT_OF(places)];
    bool ok = true;
#pragma GCC unroll 7
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        ok &= is_digit(text[places[i]]) && is_digit(text[places[i] + 1]);
        pairs[i] = (text[places[i]] - '0') * 10U + (text[places[i] + 1] - '0');
    }
    *at = (struct datetime){
        pairs[0] * 100 + pairs[1], pairs[2], pairs[3], pairs[4], pairs[5], pairs[6]};
    return ok && at->month && at->day && datetime_is_in_range(*at);
}

bool oracle_read_offset(const char *text, size_t len, int *minutes)
{
    struct cursor cur = cursor_over(text, len);
    int sign = take_sign(&cur) ? -1 : 1;
    unsigned hours = take_field(&cur, '\0'), rest = take_field(&cur, ':');
    bool ok = !cur.failed && !cursor_left(&cur) && hours < 24 && rest < 60;
    *minutes = ok ? sign * (int)(hours * 60 + rest) : 0;
    return ok;
}

bool oracle_read_clock(const char *text, size_t len, uint32_t *clock_s)
{
    struct cursor cur = cursor_over(text, len);
    struct datetime at;
    if (take_sign(&cur) || !take_seconds(&cur, &at))
        return false;
    *clock_s = (uint32_t)(datetime_to_us(at) / US_PER_SECOND);
    return true;
}

static char *put_fraction(char *out, unsigned nanos, unsigned digits)
{
    if (!digits)
        return out;
    *out = '.';
    return number_put_padded(out + 1, nanos / number_powers_of_ten[NANO_DIGITS - digits], digits);
}

static const char *read_time(const struct type *type, struct cursor cur, struct arena *arena,
                             struct cell *cell)
{
    static const char bad_year[] = "its year is not from 1 to 9999";
    struct datetime at;
    bool is_bc = take_sign(&cur);
    if (!take_seconds(&cur, &at))
        return "it is not in the form YYYY-MM-DD HH24:MI:SS";
    unsigned nanos = take_nanos(&cur);
    while (accept(&cur, ' '))
        continue;
    int minutes = 0;
    bool has_zone = cursor_left(&cur), is_utc = oracle_has_local_zone(type);
    if (is_bc || !at.year)
        return bad_year;
    if (has_zone ? type->form != FORM_ZONED_TIME ||
                       !oracle_read_offset((const char *)cur.at, cursor_left(&cur), &minutes)
                 : type->form == FORM_ZONED_TIME && !is_utc)
        return "it has no offset from UTC, or one that its column does not";
    if (nanos % number_powers_of_ten[NANO_DIGITS - type->scale])
        return too_fine;
    if (type->kind == TYPE_DATETIME) {
        at.micro = nanos / 1000;
        cell->u = datetime_pack(at);
        return NULL;
    }
    if (is_utc && !spelt_shift(&at, -minutes))
        return bad_year;
    char *text = arena_alloc(arena, SPELT_ROOM);
    char *end = datetime_put(text, at, type->form == FORM_ZONED_TIME ? 'T' : ' ', 0);
    end = put_fraction(end, nanos, type->scale);
    if (is_utc) {
        *end++ = 'Z';
    } else if (has_zone) {
        *end = minutes < 0 ? '-' : '+';
        end = number_put_2(end + 1, (unsigned)abs(minutes) / 60);
        *end = ':';
        end = number_put_2(end + 1, (unsigned)abs(minutes) % 60);
    }
    *cell = (struct cell){.bytes = text, .len = (uint32_t)(end - text)};
    return NULL;
}

/* +0007-11, or -000 00:01:05.50. */
static const char *read_interval(const struct type *type, struct cursor cur, struct arena *arena,
                                 struct cell *cell)
{
    bool negative = take_sign(&cur);
    uint64_t count = take_field(&cur, '\0');
    unsigned nanos = 0;
    if (type->form == FORM_MONTHS) {
        count = count * 12 + take_field(&cur, '-');
    } else {
        count = count * 24 + take_field(&cur, ' ');
        count = count * 60 + take_field(&cur, ':');
        count = count * 60 + take_field(&cur, ':');
        nanos = take_nanos(&cur);
    }
    if (cur.failed || cursor_left(&cur))
        return "it is not an interval of its column's kind";
    if (nanos % number_powers_of_ten[NANO_DIGITS - type->scale])
        return too_fine;
    char *text = arena_alloc(arena, SPELT_ROOM + NUMBER_MAX_LEN);
    char *end = stpcpy(text, negative && (count || nanos) ? "-P" : "P");
    if (type->form == FORM_MONTHS) {
        end = stpcpy(number_put_u64(end, count / 12), "Y");
        end = stpcpy(number_put_u64(end, count % 12), "M");
    } else {
        end = put_fraction(number_put_u64(stpcpy(end, "T"), count), nanos, nanos ? NANO_DIGITS : 0);
        while (nanos && end[-1] == '0')
            end--;
        *end++ = 'S';
    }
    *cell = (struct cell){.bytes = text, .len = (uint32_t)(end - text)};
    return NULL;
}

const char *oracle_read_value(const struct type *type, const char *text, size_t len,
                              struct arena *arena, struct cell *cell)
{
    struct cursor cur = cursor_over(text, len);
    *cell = (struct cell){0};
    if (type->kind == TYPE_DECIMAL)
        return read_decimal(type, cur, arena, cell);
    if (type->kind == TYPE_FLOAT || type->kind == TYPE_DOUBLE)
        return read_float(type, cur, cell);
    if (type->form == FORM_MONTHS || type->form == FORM_SECONDS)
        return read_interval(type, cur, arena, cell);
    if (type->kind == TYPE_DATETIME || type_spells_time(type))
        return read_time(type, cur, arena, cell);
    *cell = (struct cell){.bytes = (const char *)cur.at, .len = (uint32_t)len};
    return len > GIB ? "it is larger than 1 GiB" : NULL;
}

bool oracle_unhex(char *out, const char *text, size_t len)
{
    bool ok = len % 2 == 0;
    for (size_t i = 0; i < len / 2 * 2; i++) {
        unsigned c = (uint8_t)text[i], digit = (c & 15) + (c >> 6) * 9;
        ok &= is_digit(c) || (c | 0x20) - 'a' < 6;
        out[i / 2] = (char)(i % 2 ? (uint8_t)out[i / 2] << 4 | digit : digit);
    }
    return ok;
}

/* To Oracle */

/* A plain literal passes through the database's character set, which may lack some of these. */
static void put_national(struct buf *out, const struct cell *cell)
{
    buf_str(out, "UNISTR('");
    const uint8_t *at = (const uint8_t *)cell->bytes, *end = at + cell->len;
    while (at < end) {
        uint32_t code = utf8_next(&at, end);
        if (code > 0xffff)
            buf_printf(out, "\\%04X\\%04X", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
        else
            buf_printf(out, "\\%04X", code);
    }
    buf_str(out, "')");
}

static void put_time(struct buf *out, const struct type *type, const char *text, size_t len)
{
    bool is_date = strcmp(type->shape, "DATE") == 0, is_zoned = type->form == FORM_ZONED_TIME;
    size_t zone_len = !is_zoned ? 0 : text[len - 1] == 'Z' ? 1 : strlen("+00:00");
    buf_printf(out, "TO_%s('%.10s %.*s",
               is_date    ? "DATE"
               : is_zoned ? "TIMESTAMP_TZ"
                          : "TIMESTAMP",
               text, (int)(len - zone_len - 11), text + 11);
    if (is_zoned)
        buf_printf(out, " %.6s", zone_len == 1 ? "+00:00" : text + len - zone_len);
    buf_printf(out, "', 'YYYY-MM-DD HH24:MI:SS%s%s')", type->scale ? ".FF" : "",
               is_zoned ? " TZH:TZM" : "");
}

static void put_interval(struct buf *out, const struct type *type, const struct cell *cell)
{
    const char *sign = *cell->bytes == '-' ? "-" : "+";
    if (type->form == FORM_MONTHS) {
        long long months = llabs(spelt_read_months(cell));
        buf_printf(out, "TO_YMINTERVAL('%s%lld-%lld')", sign, months / 12, months % 12);
        return;
    }
    char *rest; /* The S ends the number. */
    uint64_t seconds = strtoull(cell->bytes + strlen("PT") + (*sign == '-'), &rest, 10);
    buf_printf(out, "TO_DSINTERVAL('%s%" PRIu64 " %02u:%02u:%02u%.*s')", sign,
               seconds / SECONDS_PER_DAY, (unsigned)(seconds / 3600 % 24),
               (unsigned)(seconds / 60 % 60), (unsigned)(seconds % 60),
               (int)(cell->bytes + cell->len - 1 - rest), rest);
}

void oracle_put_value(struct buf *out, const struct type *type, const struct cell *cell)
{
    char scalar[VALUE_SCALAR_MAX_LEN];
    bool has_bytes = type_holds_bytes(type);
    const char *text = has_bytes ? cell->bytes : scalar;
    size_t len = has_bytes ? cell->len : (size_t)(value_put_scalar(scalar, type, cell) - scalar);
    if (type->kind == TYPE_DECIMAL) {
        buf_add(out, text, len);
    } else if (type->form == FORM_NONFINITE) {
        buf_printf(out, "TO_%s('%.*s')", type->shape, (int)len, text);
    } else if (type->form == FORM_MONTHS || type->form == FORM_SECONDS) {
        put_interval(out, type, cell);
    } else if (type->kind == TYPE_DATETIME || type_spells_time(type)) {
        put_time(out, type, text, len);
    } else if (type->kind == TYPE_BINARY) {
        buf_str(out, "HEXTORAW('");
        buf_end(out, escape_hex(buf_reserve(out, 2 * len + ESCAPE_SLACK), text, len));
        buf_str(out, "')");
    } else if (oracle_is_national(type)) {
        put_national(out, cell);
    } else {
        oracle_put_string(out, text, len);
    }
}

void oracle_put_printer(struct buf *out, const struct type *type, const char *column)
{
    const char *format = type->kind == TYPE_DECIMAL             ? "TM9"
                         : strcmp(type->shape, "DATE") == 0     ? ORACLE_DATE_FORMAT
                         : oracle_has_local_zone(type)          ? ORACLE_TIMESTAMP_FORMAT
                         : type->form == FORM_ZONED_TIME        ? ORACLE_ZONED_FORMAT
                         : strncmp(type->shape, "TIME", 4) == 0 ? ORACLE_TIMESTAMP_FORMAT
                                                                : NULL;
    bool is_string = type->kind >= TYPE_TEXT && !type_spells_time(type);
    buf_str(out, is_string ? "" : "TO_CHAR(");
    oracle_put_name(out, column);
    if (format)
        buf_printf(out, ", '%s'", format);
    buf_str(out, is_string ? "" : ")");
}
