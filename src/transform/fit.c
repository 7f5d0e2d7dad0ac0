#include "transform/fit.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/number.h"
#include "model/datetime.h"
#include "model/spelt.h"
#include "model/value.h"

#include <arpa/inet.h>
#include <ctype.h>
#include <float.h>
#include <math.h>

static bool is_whole(const struct type *type)
{
    return type->kind <= TYPE_UINT || type->kind == TYPE_BIT || type->kind == TYPE_YEAR ||
           (type->kind == TYPE_DECIMAL && !type->scale && !type_holds_bytes(type));
}

static bool is_dated(const struct type *type)
{
    return (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP) ||
           type->form == FORM_LOCAL_TIME || type->form == FORM_ZONED_TIME;
}

static bool is_labelled(const struct type *type)
{
    return type->kind == TYPE_ENUM || type->kind == TYPE_SET;
}

bool fit_exists(const struct type *from, const struct type *to)
{
    if (!to->native && type_can_hold(to, from))
        return true;
    switch (to->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BIT:
        return is_whole(from) ||
               (to->kind == TYPE_INT && from->kind == TYPE_DECIMAL && from->shape);
    case TYPE_DECIMAL:
        return is_whole(from) || from->kind == TYPE_DECIMAL;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return (from->kind == TYPE_FLOAT || from->kind == TYPE_DOUBLE) && !to->length;
    case TYPE_DATE:
    case TYPE_DATETIME:
        return is_dated(from);
    case TYPE_TEXT: /* A fixed one would strip spaces, or pad with zeros. */
        return to->charset &&
               (to->form != FORM_FIXED ||
                (from->kind == TYPE_TEXT ? from->form == FORM_FIXED : !type_is_binary(from)));
    case TYPE_BINARY:
        return to->form != FORM_FIXED && from->kind >= TYPE_TEXT;
    case TYPE_JSON:
        return to->native && (from->kind == TYPE_JSON || from->kind == TYPE_TEXT);
    case TYPE_UUID:
    case TYPE_INET6:
        return to->native && (from->kind >= TYPE_UUID || from->kind == TYPE_TEXT ||
                              (from->kind == TYPE_BINARY && to->kind == TYPE_UUID));
    default:
        return to->kind == TYPE_TIME && (from->kind == TYPE_TIME || from->form == FORM_SECONDS);
    }
}

bool fit_is_free(const struct type *from, const struct type *to)
{
    bool has_more_rules =
        to->native && (to->nonnegative ||
                       (to->kind >= TYPE_DATE && to->kind != TYPE_TIME && to->kind != TYPE_BINARY));
    has_more_rules |= from->form == FORM_NONFINITE && !to->native && to->form != FORM_NONFINITE;
    return !has_more_rules && type_can_hold(to, from);
}

static bool is_signed(const struct type *type)
{
    return type->kind == TYPE_INT || type->kind == TYPE_DECIMAL;
}

static unsigned fit_whole(const struct fit *fit, struct cell *cell)
{
    const struct type *to = fit->to;
    unsigned bits = to->kind == TYPE_BIT ? to->length : to->size * 8U - is_signed(to);
    uint64_t most = bits < 64 ? (1ULL << bits) - 1 : UINT64_MAX;
    int64_t least = is_signed(to) ? -(int64_t)most - 1 : 0;
    bool negative = is_signed(fit->from) && cell->i < 0;
    if (negative ? cell->i >= least : cell->u <= most)
        return 0;
    cell->u = negative ? (uint64_t)least : most;
    return 1 << LOSS_OVERFLOW;
}

static void keep(struct cell *cell, struct buf *text, struct arena *arena)
{
    *cell = (struct cell){.bytes = arena_copy(arena, buf_text(text), text->len),
                          .len = (uint32_t)text->len};
    buf_free(text);
}

/* Gives a cell of any type its bytes: a scalar as SELECT prints it, an ENUM or SET as its labels.
 */
static void make_bytes(const struct type *type, struct cell *cell, struct arena *arena)
{
    if (type_holds_bytes(type)) {
        cell->has_edits = false;
    } else if (type->kind == TYPE_ENUM && cell->u && cell->u <= type->label_count) {
        const struct label *label = &type->labels[cell->u - 1];
        *cell = (struct cell){.bytes = label->text, .len = (uint32_t)label->len};
    } else if (is_labelled(type)) {
        struct buf labels = {0};
        value_put_labels(&labels, type, cell);
        keep(cell, &labels, arena);
    } else {
        char *text = arena_alloc(arena, VALUE_SCALAR_MAX_LEN);
        uint32_t len = (uint32_t)(value_put_scalar(text, type, cell) - text);
        *cell = (struct cell){.bytes = text, .len = len};
    }
}

static unsigned fit_decimal(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    const struct type *to = fit->to;
    make_bytes(fit->from, cell, arena);
    if (to->scale == DECIMAL_ANY_SCALE)
        return 0;
    bool negative = *cell->bytes == '-';
    const char *whole = cell->bytes + negative, *end = cell->bytes + cell->len;
    const char *point = memchr(whole, '.', (size_t)(end - whole));
    whole += *whole == '0';
    size_t whole_len = (size_t)((point ? point : end) - whole),
           fraction_len = point ? (size_t)(end - point - 1) : 0;
    bool overflows = whole_len > to->length - to->scale, is_zero = true;
    unsigned losses = overflows << LOSS_OVERFLOW;
    for (size_t i = to->scale; i < fraction_len; i++)
        losses |= (!overflows && point[1 + i] != '0') << LOSS_PRECISION;

    whole_len = overflows ? to->length - to->scale : whole_len;
    char *text = arena_alloc(arena, to->length + 4), *at = stpcpy(text, whole_len ? "-" : "-0");
    for (size_t i = 0; i < whole_len + to->scale; i++) {
        if (i == whole_len)
            *at++ = '.';
        *at = (char)(overflows                      ? '9'
                     : i < whole_len                ? whole[i]
                     : i - whole_len < fraction_len ? point[1 + i - whole_len]
                                                    : '0');
        is_zero &= *at++ == '0';
    }
    text += !negative || is_zero;
    *cell = (struct cell){.bytes = text, .len = (uint32_t)(at - text)};
    if (!type_holds_bytes(to))
        value_parse_scalar(to, text, cell->len, cell);
    return losses;
}

/* A decimal that may have a fraction, or more digits than 64 bits hold. */
static unsigned fit_decimal_to_whole(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    make_bytes(fit->from, cell, arena);
    const char *text = cell->bytes;
    size_t len = cell->len, whole_len = 0;
    while (whole_len < len && text[whole_len] != '.')
        whole_len++;
    unsigned losses = 0;
    for (size_t i = whole_len + 1; i < len; i++)
        losses |= (text[i] != '0') << LOSS_PRECISION;
    *cell = (struct cell){0};
    if (!number_parse_i64(text, whole_len, &cell->i)) {
        cell->i = *text == '-' ? INT64_MIN : INT64_MAX;
        losses |= 1 << LOSS_OVERFLOW;
    }
    return losses | fit_whole(fit, cell);
}

static unsigned fit_float(const struct fit *fit, struct cell *cell)
{
    double was = cell->d;
    if (!isfinite(was))
        return fit->to->native ? 0 : 1 << LOSS_INVALID;
    if (fit->to->kind == TYPE_FLOAT)
        cell->d = fabs(was) > FLT_MAX ? copysign(FLT_MAX, was) : (float)was;
    return cell->d == was ? 0 : 1 << (fabs(was) > FLT_MAX ? LOSS_OVERFLOW : LOSS_PRECISION);
}

static bool is_real_date(struct datetime at)
{
    bool is_leap = at.year % 4 == 0 && (at.year % 100 || at.year % 400 == 0);
    unsigned days = at.month == 2 ? 28U + is_leap : 30 + (at.month + at.month / 8) % 2;
    return at.year && at.month && at.day && at.day <= days;
}

static const unsigned spelt_losses[] = {
    [SPELT_CUT] = 1 << LOSS_PRECISION, [SPELT_OVERFLOW] = 1 << LOSS_OVERFLOW};

static unsigned fit_date(const struct fit *fit, struct cell *cell)
{
    struct datetime at =
        fit->from->kind == TYPE_TIMESTAMP ? datetime_from_us(cell->i) : datetime_unpack(cell->u);
    unsigned losses =
        type_spells_time(fit->from) ? spelt_losses[spelt_read_datetime(cell, &at)] : 0;
    cell->len = 0;
    if (fit->to->native && !is_real_date(at)) {
        cell->u = datetime_pack(
            (struct datetime){fit->policies[LOSS_ZERO_DATE] == LOSS_MEND_ELSE ? 1 : 1970, 1, 1});
        return 1 << LOSS_ZERO_DATE;
    }
    uint64_t exact = datetime_pack(at);
    if (fit->to->kind == TYPE_DATE)
        at = (struct datetime){at.year, at.month, at.day};
    else if (fit->to->scale < fit->from->scale)
        at.micro -= at.micro % number_powers_of_ten[6 - fit->to->scale];
    cell->u = datetime_pack(at);
    return losses | (cell->u != exact) << LOSS_PRECISION;
}

static unsigned fit_time(const struct fit *fit, struct cell *cell)
{
    const int64_t day_us = 24LL * 3600 * US_PER_SECOND;
    int64_t us = cell->i;
    unsigned losses = type_spells_time(fit->from) ? spelt_losses[spelt_read_seconds(cell, &us)] : 0;
    *cell = (struct cell){.i = us};
    if (fit->to->nonnegative && (cell->i < 0 || cell->i > day_us)) {
        cell->i = cell->i < 0 ? 0 : day_us;
        return 1 << LOSS_OVERFLOW;
    }
    int64_t spare = cell->i % (int64_t)number_powers_of_ten[6 - fit->to->scale];
    cell->i -= spare;
    return losses | (spare != 0) << LOSS_PRECISION;
}

static unsigned make_utf8(const struct type *from, struct cell *cell, struct arena *arena)
{
    make_bytes(from, cell, arena);
    const struct charset *charset =
        from->kind == TYPE_TEXT && from->charset ? from->charset : charset_utf8mb4;
    if (charset->is_utf8 && charset_is_valid_utf8(cell->bytes, cell->len))
        return 0;
    struct buf text = {0};
    bool whole = charset_to_utf8(charset, cell->bytes, cell->len, &text);
    keep(cell, &text, arena);
    return !whole << LOSS_ENCODING;
}

unsigned fit_put_without_nul(const struct fit *fit, const char *text, size_t len, struct buf *out)
{
    unsigned losses = 0;
    const char *end = text + len;
    for (const char *nul; (nul = memchr(text, '\0', (size_t)(end - text))); text = nul + 1) {
        buf_add(out, text, (size_t)(nul - text));
        buf_str(out, fit->policies[LOSS_NUL] == LOSS_MEND_ELSE ? "\xef\xbf\xbd" : "");
        losses = 1 << LOSS_NUL;
    }
    buf_add(out, text, (size_t)(end - text));
    return losses;
}

/* Cuts UTF-8 text or bytes to the length that the type declares. A large one the server checks. */
static unsigned cut(const struct type *to, struct cell *cell)
{
    if (to->form == FORM_LARGE || cell->len <= to->length)
        return 0;
    uint32_t len = 0;
    for (uint32_t count = 0; len < cell->len; len++) {
        count += to->kind == TYPE_BINARY || (cell->bytes[len] & 0xc0) != 0x80;
        if (count > to->length)
            break;
    }
    bool shortens = len < cell->len;
    cell->len = len;
    return shortens << LOSS_OVERFLOW;
}

/* As an interval of the target's reads back: 1 year 2 mons. */
static void respell_months(struct cell *cell, struct arena *arena)
{
    long long months = spelt_read_months(cell), years = months / 12;
    struct buf text = {0};
    months %= 12;
    if (years)
        buf_printf(&text, "%lld year%s", years, years == 1 ? "" : "s");
    if (months)
        buf_printf(&text, "%s%lld mon%s", years ? " " : "", months, months == 1 ? "" : "s");
    buf_str(&text, text.len ? "" : "00:00:00");
    keep(cell, &text, arena);
}

static unsigned fit_text(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    if (fit->from->form == FORM_MONTHS && fit->to->native &&
        strncmp(fit->to->native, "interval", 8) == 0)
        respell_months(cell, arena);
    unsigned losses = make_utf8(fit->from, cell, arena);
    struct buf text = {0};
    if (fit->to->native && memchr(cell->bytes, '\0', cell->len)) {
        losses |= fit_put_without_nul(fit, cell->bytes, cell->len, &text);
        keep(cell, &text, arena);
    }
    losses |= cut(fit->to, cell);
    if (fit->to->charset != charset_utf8mb4) {
        losses |= !charset_from_utf8(fit->to->charset, cell->bytes, cell->len, &text)
                  << LOSS_ENCODING;
        keep(cell, &text, arena);
    }
    return losses;
}

static unsigned fit_json(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    unsigned losses = make_utf8(fit->from, cell, arena);
    if (fit->from->kind == TYPE_JSON && !fit_json_may_change(cell->bytes, cell->len))
        return losses;
    struct buf text = {0};
    losses |= fit_put_json(fit, cell->bytes, cell->len, &text);
    keep(cell, &text, arena);
    return losses;
}

static unsigned fit_uuid(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    char digits[32 + ESCAPE_SLACK];
    size_t count = 0;
    bool is_packed = fit->from->kind == TYPE_BINARY;
    if (is_packed && cell->len == 16)
        count = (size_t)(escape_hex(digits, cell->bytes, 16) - digits);
    for (size_t i = 0; !is_packed && i < cell->len && count <= 32; i++) {
        if (cell->bytes[i] != '-')
            digits[count++] = cell->bytes[i];
    }
    if (count != 32)
        return 1 << LOSS_INVALID;
    char *text = arena_alloc(arena, 36), *at = text;
    *cell = (struct cell){.bytes = text, .len = 36};
    for (size_t i = 0; i < 32; i++) {
        if (!isxdigit((unsigned char)digits[i]))
            return 1 << LOSS_INVALID;
        if (i >= 8 && i <= 20 && i % 4 == 0)
            *at++ = '-';
        *at++ = (char)tolower((unsigned char)digits[i]);
    }
    return 0;
}

static unsigned fit_address(struct cell *cell, struct arena *arena)
{
    const char *given = arena_copy(arena, cell->bytes, cell->len);
    int family = strchr(given, ':') ? AF_INET6 : AF_INET;
    struct in6_addr packed;
    char *text = arena_alloc(arena, INET6_ADDRSTRLEN);
    if (strlen(given) != cell->len || inet_pton(family, given, &packed) != 1 ||
        !inet_ntop(family, &packed, text, INET6_ADDRSTRLEN))
        return 1 << LOSS_INVALID;
    *cell = (struct cell){.bytes = text, .len = (uint32_t)strlen(text)};
    return 0;
}

static unsigned convert(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    switch (fit->to->kind) {
    case TYPE_DECIMAL:
        return fit_decimal(fit, cell, arena);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return fit_float(fit, cell);
    case TYPE_DATE:
    case TYPE_DATETIME:
        return fit_date(fit, cell);
    case TYPE_TIME:
        return fit_time(fit, cell);
    case TYPE_TEXT:
        return fit_text(fit, cell, arena);
    case TYPE_BINARY:
        make_bytes(fit->from, cell, arena);
        return cut(fit->to, cell);
    case TYPE_JSON:
        return fit_json(fit, cell, arena);
    case TYPE_UUID:
        return fit_uuid(fit, cell, arena);
    case TYPE_INET6:
        return fit_address(cell, arena);
    default:
        return is_whole(fit->from) ? fit_whole(fit, cell) : fit_decimal_to_whole(fit, cell, arena);
    }
}

unsigned fit_value(const struct fit *fit, struct cell *cell, struct arena *arena)
{
    unsigned losses = cell->state == CELL_VALUE ? convert(fit, cell, arena) : 0;
    for (enum loss kind = 0; losses >> kind; kind++) {
        if (losses >> kind & 1 && (fit->policies[kind] == LOSS_TO_NULL || kind == LOSS_INVALID))
            *cell = (struct cell){.state = CELL_NULL};
    }
    return losses;
}
