/*
 * NUMBER     0x80 is zero. Else 193 + the exponent of 100, then digits of 100, each plus 1. A
 *            negative one has 62 - the exponent, then 101 - each digit, then 102 if it is short.
 * DATE       century + 100, year + 100, month, day, hour + 1, minute + 1, second + 1
 * TIMESTAMP  a DATE, then nanoseconds:4 unless they are zero
 * zoned      a TIMESTAMP in UTC, then hours + 20 and minutes + 60, or a region with the top bit set
 * intervals  years:4 months:1, or days:4 hours:1 minutes:1 seconds:1 nanoseconds:4; the long fields
 *            plus 2^31 and the short plus 60
 * floats     IEEE, with the sign bit flipped if positive and all bits if negative
 * ROWID      object:4, file and block:4, row:2
 *
 * Numbers have their highest byte first. Each is printed as Oracle would, and read as that text.
 */
#include "oracle/value/stored.h"

#include "base/cursor.h"
#include "base/utf8.h"
#include "model/spelt.h"
#include "oracle/value/types.h"

#include <math.h>

static const char malformed[] = "its stored bytes are not of its column's type";

static const char *print_number(struct cursor cur, struct buf *out)
{
    unsigned head = cursor_u8(&cur);
    bool negative = head < 0x80, ok = !cur.failed;
    cur.end -= negative && cursor_left(&cur) && cur.end[-1] == 102;
    ok &= cursor_left(&cur) ? cursor_left(&cur) <= 20 : head == 0x80;
    buf_str(out, negative ? "-0." : "0.");
    while (cursor_left(&cur)) {
        unsigned byte = cursor_u8(&cur), digit = negative ? 101 - byte : byte - 1;
        ok &= digit < 100;
        buf_printf(out, "%02u", digit % 100);
    }
    buf_printf(out, "E%d", 2 * ((negative ? 62 - (int)head : (int)head - 193) + 1));
    return ok ? NULL : malformed;
}

static const char *print_time(const struct stored_setting *setting, const struct type *type,
                              struct cursor cur, struct buf *out)
{
    const uint8_t *date = cursor_take(&cur, 7);
    if (!date)
        return malformed;
    if (date[0] < 100 || date[1] < 100)
        return "its year is before 1";
    struct datetime at = {(date[0] - 100U) * 100 + date[1] - 100U,
                          date[2],
                          date[3],
                          date[4] - 1U,
                          date[5] - 1U,
                          date[6] - 1U};
    uint64_t nanos = cursor_left(&cur) ? cursor_be(&cur, 4) : 0;
    bool is_local = oracle_has_local_zone(type), is_zoned = type->form == FORM_ZONED_TIME;
    int minutes = 0;
    if (is_local && setting->zone && strcmp(setting->zone, "UTC") != 0 &&
        !oracle_read_offset(setting->zone, strlen(setting->zone), &minutes))
        return "it is stored in the database's time zone, which is not a fixed offset";
    if (is_zoned && !is_local) {
        int hours = cursor_u8(&cur);
        if (hours & 0x80)
            return "its time zone is stored as the number of a region";
        minutes = (hours - 20) * 60 + cursor_u8(&cur) - 60;
    }
    if (cur.failed || cursor_left(&cur) || nanos > 999999999 || !at.month || !at.day ||
        !datetime_is_in_range(at) || (!is_local && !spelt_shift(&at, minutes)))
        return malformed;
    buf_end(out, datetime_put(buf_reserve(out, DATETIME_MAX_LEN), at, ' ', 0));
    buf_printf(out, ".%09u", (unsigned)nanos);
    if (is_zoned)
        buf_printf(out, " %c%02d:%02d", minutes < 0 ? '-' : '+', abs(minutes) / 60,
                   abs(minutes) % 60);
    return NULL;
}

static const char *print_interval(const struct type *type, struct cursor cur, struct buf *out)
{
    static const uint8_t sizes[] = {4, 1, 1, 1, 4};
    long long fields[COUNT_OF(sizes)] = {0};
    bool negative = false;
    for (size_t i = 0; i < (type->form == FORM_MONTHS ? 2 : COUNT_OF(sizes)); i++) {
        long long field = (long long)cursor_be(&cur, sizes[i]) - (sizes[i] == 4 ? 1LL << 31 : 60);
        negative |= field < 0;
        fields[i] = llabs(field);
    }
    buf_char(out, negative ? '-' : '+');
    if (type->form == FORM_MONTHS)
        buf_printf(out, "%lld-%lld", fields[0], fields[1]);
    else
        buf_printf(out, "%lld %lld:%lld:%lld.%09lld", fields[0], fields[1], fields[2], fields[3],
                   fields[4]);
    return cur.failed || cursor_left(&cur) ? malformed : NULL;
}

static const char *print_rowid(struct cursor cur, struct buf *out)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    static const uint8_t widths[] = {6, 3, 6, 3};
    uint64_t object = cursor_be(&cur, 4), address = cursor_be(&cur, 4);
    const uint64_t fields[] = {object, address >> 22, address & 0x3fffff, cursor_be(&cur, 2)};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        for (unsigned digit = widths[i]; digit--;)
            buf_char(out, digits[fields[i] >> 6 * digit & 63]);
    }
    return cur.failed || cursor_left(&cur) ? malformed : NULL;
}

static const char *read_float(const struct type *type, struct cursor cur, struct cell *cell)
{
    size_t size = type->kind == TYPE_FLOAT ? sizeof(float) : sizeof(double);
    uint64_t bits = cursor_be(&cur, size), sign = 1ULL << (size * 8 - 1);
    bits = bits & sign ? bits ^ sign : ~bits;
    union {
        uint32_t bits;
        float value;
    } single = {(uint32_t)bits};
    *cell = (struct cell){.u = bits};
    if (type->kind == TYPE_FLOAT)
        cell->d = single.value;
    if (isnan(cell->d))
        cell->d = NAN;
    return cur.failed || cursor_left(&cur) ? malformed : NULL;
}

char *oracle_put_unit(char *out, uint32_t unit, uint32_t *high)
{
    uint32_t first = *high;
    *high = unit >> 10 == 0xd800 >> 10 ? unit : 0;
    if ((unit >> 10 == 0xdc00 >> 10) != (first != 0))
        return NULL;
    if (*high)
        return out;
    return utf8_put(out, first ? 0x10000 + ((first & 0x3ff) << 10) + (unit & 0x3ff) : unit);
}

static const char *print_utf16(struct cursor cur, struct buf *out)
{
    char *at = buf_reserve(out, cursor_left(&cur) * 2);
    uint32_t high = 0;
    while (at && cursor_left(&cur))
        at = oracle_put_unit(at, (uint32_t)cursor_be(&cur, 2), &high);
    if (!at || high || cur.failed)
        return "it is not UTF-16";
    buf_end(out, at);
    return NULL;
}

static const char *print_text(const char *charset, struct cursor cur, struct buf *out)
{
    static const char *const twins[][2] = {
        {"AL32UTF8", "utf8mb4"},     {"UTF8", "utf8mb3"},          {"ZHS16GBK", "gbk"},
        {"ZHS32GB18030", "gb18030"}, {"ZHS16CGB231280", "gb2312"}, {"WE8MSWIN1252", "latin1"},
        {"EE8MSWIN1250", "cp1250"},  {"CL8MSWIN1251", "cp1251"},   {"EE8ISO8859P2", "latin2"},
        {"KO16MSWIN949", "euckr"},
    };
    if (strcmp(charset, "AL16UTF16") == 0)
        return print_utf16(cur, out);
    if (strcmp(charset, "WE8ISO8859P1") == 0) {
        while (cursor_left(&cur))
            buf_end(out, utf8_put(buf_reserve(out, UTF8_MAX_LEN), cursor_u8(&cur)));
        return NULL;
    }
    const char *twin = "ascii";
    for (size_t i = 0; i < COUNT_OF(twins); i++)
        twin = strcmp(charset, twins[i][0]) == 0 ? twins[i][1] : twin;
    return charset_to_utf8(charset_find(twin), cur.at, cursor_left(&cur), out)
               ? NULL
               : "its stored bytes cannot be converted from the database's character set";
}

static const char *print(const struct stored_setting *setting, const struct type *type,
                         struct cursor cur, struct buf *out)
{
    if (type->kind == TYPE_DECIMAL)
        return print_number(cur, out);
    if (type->form == FORM_MONTHS || type->form == FORM_SECONDS)
        return print_interval(type, cur, out);
    if (type->kind == TYPE_DATETIME || type_spells_time(type))
        return print_time(setting, type, cur, out);
    if (strstr(type->shape, "ROWID"))
        return print_rowid(cur, out);
    if (oracle_is_national(type))
        return print_text(setting->national_charset ? setting->national_charset : "AL16UTF16", cur,
                          out);
    return print_text(setting->charset ? setting->charset : "AL32UTF8", cur, out);
}

const char *oracle_read_stored(const struct stored_setting *setting, const struct type *type,
                               const uint8_t *bytes, size_t len, struct arena *arena,
                               struct cell *cell)
{
    if (type->form == FORM_NONFINITE)
        return read_float(type, cursor_over(bytes, len), cell);
    if (type->kind == TYPE_BINARY)
        return oracle_read_value(type, (const char *)bytes, len, arena, cell);
    struct buf text = {0};
    const char *problem = print(setting, type, cursor_over(bytes, len), &text);
    if (!problem)
        problem = oracle_read_value(type, arena_copy(arena, buf_text(&text), text.len), text.len,
                                    arena, cell);
    buf_free(&text);
    return problem;
}
