#include "oceanbase/records/cells.h"

#include "base/clock.h"
#include "base/number.h"
#include "format/oblogmsg/columns.h"
#include "format/oblogmsg/wkt.h"
#include "model/datetime.h"
#include "model/value.h"

#include <math.h>

static const char digits[] = "0123456789";

static bool keep(struct cell *cell, const char *bytes, size_t len, struct arena *arena)
{
    *cell = (struct cell){.bytes = arena_copy(arena, bytes, len), .len = (uint32_t)len};
    return true;
}

/* Appends the number as SELECT prints it with that many fraction digits. */
static bool put_decimal(struct buf *out, struct logmsg_bytes value, unsigned scale)
{
    const char *whole = value.at + (*value.at == '-');
    size_t whole_len = strspn(whole, digits);
    const char *fraction = whole + whole_len + (whole[whole_len] == '.');
    size_t fraction_len = strspn(fraction, digits);
    if (fraction + fraction_len != value.at + value.len || !(whole_len + fraction_len))
        return false;
    for (; whole_len && *whole == '0'; whole_len--)
        whole++;
    size_t wanted = scale == DECIMAL_ANY_SCALE ? fraction_len : scale;
    if (fraction_len > wanted && strspn(fraction + wanted, "0") < fraction_len - wanted)
        return false;
    bool is_zero = !whole_len && strspn(fraction, "0") == fraction_len;
    buf_str(out, *value.at == '-' && !is_zero ? "-" : "");
    buf_add(out, whole_len ? whole : "0", size_max(whole_len, 1));
    buf_str(out, wanted ? "." : "");
    for (size_t i = 0; i < wanted; i++)
        buf_char(out, (char)(i < fraction_len ? fraction[i] : '0'));
    return scale == DECIMAL_ANY_SCALE || whole_len <= UINT8_MAX;
}

static bool is_unix_time(struct logmsg_bytes value)
{
    return !memchr(value.at, ':', value.len);
}

unsigned cells_count_fraction(struct logmsg_bytes value)
{
    const char *point = memchr(value.at, '.', value.len);
    size_t count = point ? size_min(strspn(point + 1, digits), 6) : 0;
    return count && is_unix_time(value) && strspn(point + 1, "0") >= count ? 0 : (unsigned)count;
}

static bool read_timestamp(struct cell_reader *reader, struct logmsg_bytes value, struct cell *cell)
{
    static const struct type micros = {TYPE_DECIMAL, .scale = 6, .length = DECIMAL_NARROW_DIGITS};
    *cell = (struct cell){0};
    if (strcmp(value.at, OBLOGMSG_ZERO_TIMESTAMP) == 0)
        return true;
    if (is_unix_time(value))
        return put_decimal(&reader->scratch, value, micros.scale) &&
               value_parse_scalar(&micros, reader->scratch.data, reader->scratch.len, cell) &&
               cell->i >= 0 && datetime_from_us(cell->i).year <= 9999;
    struct datetime at;
    if (datetime_parse(value.at, value.len, &at) != value.len)
        return false;
    if (!datetime_pack(at))
        return true;
    cell->i = datetime_to_us(at) - (int64_t)reader->zone_s * US_PER_SECOND;
    return at.month && at.day;
}

static bool read_time(struct cell_reader *reader, const struct type *type,
                      struct logmsg_bytes value, struct cell *cell)
{
    bool ok = type->kind == TYPE_TIMESTAMP ? read_timestamp(reader, value, cell)
                                           : value_parse_scalar(type, value.at, value.len, cell);
    if (!ok || type->kind == TYPE_DATE)
        return ok && !memchr(value.at, ':', value.len);
    int64_t micros = type->kind == TYPE_DATETIME ? datetime_unpack(cell->u).micro : cell->i;
    return micros % (int64_t)number_powers_of_ten[6 - size_min(type->scale, 6)] == 0;
}

static size_t find_label(const struct type *type, const char *text, size_t len)
{
    size_t at = 0;
    while (at < type->label_count &&
           (type->labels[at].len != len || memcmp(type->labels[at].text, text, len) != 0))
        at++;
    return at;
}

static bool read_labels(const struct type *type, struct logmsg_bytes value, struct cell *cell)
{
    *cell = (struct cell){0};
    if (type->kind == TYPE_ENUM) {
        size_t at = find_label(type, value.at, value.len);
        cell->u = at < type->label_count ? at + 1 : 0;
        return cell->u || !value.len;
    }
    for (const char *at = value.at, *end = at + value.len; at < end;) {
        const char *comma = memchr(at, ',', (size_t)(end - at));
        size_t len = (size_t)((comma ? comma : end) - at), found = find_label(type, at, len);
        if (found >= size_min(type->label_count, 64))
            return false;
        cell->u |= 1ULL << found;
        at += len + 1;
    }
    return true;
}

static bool read_integer(const struct type *type, struct logmsg_bytes value, struct cell *cell)
{
    unsigned bits = type->kind == TYPE_BIT ? type->length : type->size * 8U;
    if (!value_parse_scalar(type, value.at, value.len, cell))
        return false;
    if (type->kind == TYPE_YEAR)
        return cell->u <= 9999;
    return bits >= 64 || !((cell->u + (type->kind == TYPE_INT ? 1ULL << (bits - 1) : 0)) >> bits);
}

static bool read_string(struct cell_reader *reader, const struct type *type,
                        struct logmsg_bytes value, struct cell *cell, struct arena *arena)
{
    if (type->form == FORM_FIXED && type->kind == TYPE_BINARY && value.len < type->length) {
        buf_add(&reader->scratch, value.at, value.len);
        memset(buf_reserve(&reader->scratch, type->length), 0, type->length - value.len);
        return keep(cell, reader->scratch.data, type->length, arena);
    }
    while (type->form == FORM_FIXED && type->charset && type->charset->min_bytes == 1 &&
           value.len && value.at[value.len - 1] == ' ')
        value.len--;
    return keep(cell, value.at, value.len, arena);
}

bool cells_read(struct cell_reader *reader, const struct type *type, const struct charset *charset,
                struct logmsg_bytes value, struct cell *cell, struct arena *arena)
{
    struct buf *scratch = &reader->scratch;
    scratch->len = 0;
    if (!value.len && type->kind == TYPE_JSON)
        return false;
    char *end;
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BIT:
    case TYPE_YEAR:
        return read_integer(type, value, cell);
    case TYPE_DECIMAL:
        return put_decimal(scratch, value, type->scale) &&
               (type_holds_bytes(type)
                    ? keep(cell, scratch->data, scratch->len, arena)
                    : value_parse_scalar(type, scratch->data, scratch->len, cell));
    case TYPE_FLOAT: /* By way of a double, it would be rounded twice. */
        *cell = (struct cell){.d = strtof(value.at, &end)};
        return value.len && end == value.at + value.len &&
               (!isinf(cell->d) || isinf(strtod(value.at, NULL)));
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return read_time(reader, type, value, cell);
    case TYPE_ENUM:
    case TYPE_SET:
        if (!charset || charset->is_utf8 || !type->charset)
            return read_labels(type, value, cell);
        return charset_to_utf8(charset, value.at, value.len, scratch) &&
               read_labels(type, (struct logmsg_bytes){buf_text(scratch), scratch->len}, cell);
    case TYPE_GEOMETRY:
        return wkt_parse(scratch, value.at, value.len) &&
               keep(cell, scratch->data, scratch->len, arena);
    case TYPE_JSON:
        return charset_is_valid_utf8(value.at, value.len) && keep(cell, value.at, value.len, arena);
    case TYPE_UUID:
    case TYPE_INET4:
    case TYPE_INET6:
        return strspn(value.at, "0123456789abcdefABCDEF:.-") == value.len &&
               keep(cell, value.at, value.len, arena);
    default:
        return type_holds_bytes(type) ? read_string(reader, type, value, cell, arena)
                                      : value_parse_scalar(type, value.at, value.len, cell);
    }
}
