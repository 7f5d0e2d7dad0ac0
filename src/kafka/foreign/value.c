#include "kafka/foreign/foreign.h"

#include "base/clock.h"
#include "base/number.h"
#include "model/datetime.h"
#include "model/value.h"

#include <ctype.h>
#include <time.h>

enum {
    MOST_DECIMAL_BYTES = 32,
    MOST_DIGITS = 160,
    SECONDS_PER_DAY = 86400,
    DEBEZIUM_ZERO_YEAR = 1900,
};

static const int64_t widest_us = 253402300799999999; /* The end of the year 9999. */

static bool from_base64(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    if (!node || node->kind != JSON_NODE_STRING || node->len % 4)
        return false;
    size_t len = node->len;
    for (int pads = 0; pads < 2 && len && node->text[len - 1] == '='; pads++)
        len--;
    char *out = arena_alloc(arena, node->len), *at = out;
    uint32_t bits = 0;
    for (size_t i = 0; i < len; i++) {
        const char *letter = memchr(letters, node->text[i], sizeof letters - 1);
        if (!letter)
            return false;
        bits = (bits & 0xff) << 6 | (uint32_t)(letter - letters);
        if (i % 4)
            *at++ = (char)(bits >> (6 - 2 * (i % 4)));
    }
    *cell = (struct cell){.bytes = out, .len = (uint32_t)(at - out)};
    return true;
}

/* Each character up to U+00FF is a byte. */
static bool from_latin1(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    char *out = arena_alloc(arena, node->len), *at = out;
    for (const uint8_t *from = (const uint8_t *)node->text, *end = from + node->len; from < end;
         from++) {
        if (*from > 0xc3)
            return false;
        *at++ = (char)(*from < 0x80 ? *from : *from << 6 | (from[1] & 0x3f));
        from += *from >= 0x80;
    }
    *cell = (struct cell){.bytes = out, .len = (uint32_t)(at - out)};
    return true;
}

/* A big-endian number in two's complement, as decimal digits that are worth 10^-scale. */
static const char *digits_of(const struct json_node *node, int scale, struct arena *arena)
{
    struct cell raw;
    if (!from_base64(node, arena, &raw) || !raw.len || raw.len > MOST_DECIMAL_BYTES)
        return NULL;
    uint8_t *bytes = (uint8_t *)raw.bytes;
    bool negative = bytes[0] >> 7;
    for (unsigned i = raw.len, carry = 1; negative && i--; carry >>= 8) {
        carry += (uint8_t)~bytes[i];
        bytes[i] = (uint8_t)carry;
    }
    char digits[MOST_DIGITS], *at = digits + sizeof digits;
    *--at = '\0';
    for (unsigned left = 1; left;) {
        unsigned rest = left = 0;
        for (size_t i = 0; i < raw.len; i++) {
            rest = rest << 8 | bytes[i];
            left |= bytes[i] = (uint8_t)(rest / 10);
            rest %= 10;
        }
        *--at = (char)('0' + rest);
    }
    return arena_printf(arena, "%s%sE-%d", negative ? "-" : "", at, scale);
}

/* A number with any exponent, as text with exactly `scale` digits of fraction. */
static bool rescale(const char *text, int scale, int precision, struct arena *arena,
                    struct cell *cell)
{
    char digits[2 * MOST_DIGITS];
    bool negative = *text == '-', in_fraction = false, has_digit = false;
    long count = 0, shift = scale;
    for (text += negative; isdigit((unsigned char)*text) || (*text == '.' && !in_fraction);
         text++) {
        shift -= in_fraction;
        in_fraction |= *text == '.';
        has_digit |= *text != '.';
        if (count == MOST_DIGITS)
            return false;
        if (*text != '.' && (count || *text != '0'))
            digits[count++] = *text;
    }
    int64_t exponent = 0;
    if (!has_digit ||
        (*text && ((*text != 'e' && *text != 'E') ||
                   !number_parse_i64(text + 1 + (text[1] == '+'),
                                     strlen(text + 1 + (text[1] == '+')), &exponent) ||
                   exponent > MOST_DIGITS || exponent < -MOST_DIGITS)))
        return false;
    for (shift += exponent; count && shift < 0 && digits[count - 1] == '0'; shift++)
        count--;
    if (count && (shift < 0 || count + shift > precision))
        return false;
    for (; count && shift; shift--)
        digits[count++] = '0';
    char *out = arena_alloc(arena, (size_t)(count + scale) + 4), *at = out;
    if (negative && count)
        *at++ = '-';
    for (long place = count > scale ? count : scale + 1; place; place--) {
        if (place == scale)
            *at++ = '.';
        *at++ = (char)(place > count ? '0' : digits[count - place]);
    }
    *cell = (struct cell){.bytes = out, .len = (uint32_t)(at - out)};
    return true;
}

static bool read_exact(const struct sketch *sketch, const struct type *type,
                       const struct json_node *node, struct arena *arena, struct cell *cell)
{
    enum {
        INTEGER_DIGITS = 20
    };
    bool is_decimal = type->kind == TYPE_DECIMAL;
    int scale = is_decimal ? type->scale : 0;
    bool is_packed = node->kind == JSON_NODE_STRING && sketch->spelling == SPELLED_AS_USUAL &&
                     !(is_decimal && sketch->scale == SCALE_OF_DIGITS);
    const char *text = node->kind == JSON_NODE_BOOL ? (*node->text == 't' ? "1" : "0")
                       : is_packed
                           ? digits_of(node, sketch->scale < 0 ? scale : sketch->scale, arena)
                           : node->text;
    struct cell plain;
    if (!text ||
        !rescale(text, scale, is_decimal ? (int)type->length : INTEGER_DIGITS, arena, &plain))
        return false;
    *cell = plain;
    if (type_holds_bytes(type) || value_parse_scalar(type, plain.bytes, plain.len, cell))
        return true;
    /* Java has no unsigned long. */
    bool is_wide = type->kind == TYPE_UINT ? type->size == 8 : type->kind >= TYPE_BIT;
    return is_wide && number_parse_i64(plain.bytes, plain.len, &cell->i);
}

static bool read_bits(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    struct cell raw;
    if (!from_base64(node, arena, &raw) || raw.len > sizeof cell->u)
        return false;
    struct cursor bytes = cursor_over(raw.bytes, raw.len);
    *cell = (struct cell){.u = cursor_le(&bytes, raw.len)};
    return true;
}

/* Unlike a TIMESTAMP, it may be at or before the start of 1970. */
static bool pack_fields(int64_t us, uint64_t *packed)
{
    int64_t micro = (us % US_PER_SECOND + US_PER_SECOND) % US_PER_SECOND;
    struct tm tm;
    if (!gmtime_r(&(time_t){(us - micro) / US_PER_SECOND}, &tm))
        return false;
    struct datetime at = {(unsigned)(tm.tm_year + 1900),
                          (unsigned)tm.tm_mon + 1,
                          (unsigned)tm.tm_mday,
                          (unsigned)tm.tm_hour,
                          (unsigned)tm.tm_min,
                          (unsigned)tm.tm_sec,
                          (unsigned)micro};
    *packed = datetime_pack(at);
    return datetime_is_in_range(at);
}

static bool count_time(const struct sketch *sketch, const struct type *type, int64_t count,
                       struct cell *cell)
{
    int64_t per_second = sketch->per_second;
    if (!per_second)
        per_second = type->kind == TYPE_TIME || type->scale > 3 ? US_PER_SECOND : 1000;
    int64_t unit_us = type->kind == TYPE_DATE && !sketch->per_second
                          ? (int64_t)SECONDS_PER_DAY * US_PER_SECOND
                          : US_PER_SECOND / per_second;
    if (unit_us ? count > widest_us / unit_us || count < -widest_us / unit_us : count % 1000)
        return false;
    int64_t us = unit_us ? count * unit_us : count / 1000;
    *cell = (struct cell){.i = us};
    return (type->kind != TYPE_DATE && type->kind != TYPE_DATETIME) || pack_fields(us, &cell->u);
}

static bool read_time(const struct sketch *sketch, const struct type *type,
                      const struct json_node *node, struct cell *cell)
{
    int64_t count;
    *cell = (struct cell){0};
    if (node->kind == JSON_NODE_NUMBER) {
        if (!number_parse_i64(node->text, node->len, &count) ||
            !count_time(sketch, type, count, cell))
            return false;
    } else if (!value_parse_scalar(type, node->text,
                                   node->len - (node->len && node->text[node->len - 1] == 'Z'),
                                   cell) &&
               (type->kind != TYPE_TIMESTAMP || !datetime_parse_rfc3339(node->text, &cell->i))) {
        return false;
    }
    struct datetime at = datetime_unpack(cell->u);
    if (type->kind == TYPE_DATE)
        return !at.hour && !at.minute && !at.second && !at.micro;
    int64_t micro = type->kind == TYPE_DATETIME ? at.micro : cell->i % US_PER_SECOND;
    return micro % (int64_t)number_powers_of_ten[6 - type->scale] == 0;
}

static bool read_labels(const struct type *type, const struct json_node *node, struct cell *cell)
{
    *cell = (struct cell){0};
    bool is_set = type->kind == TYPE_SET;
    for (const char *at = node->text, *end = at + node->len; at < end || (at == end && !is_set);) {
        const char *comma = is_set ? memchr(at, ',', (size_t)(end - at)) : NULL;
        size_t len = (size_t)((comma ? comma : end) - at), i = 0;
        while (i < type->label_count &&
               (type->labels[i].len != len || memcmp(type->labels[i].text, at, len) != 0))
            i++;
        if (i == type->label_count || (is_set && i >= 64))
            return !node->len;
        cell->u |= is_set ? 1ULL << i : i + 1;
        at += len + 1;
    }
    return true;
}

static bool read_shape(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    const struct json_node *srid = json_member(node, "srid");
    uint64_t number = 0;
    struct cell wkb;
    if (!from_base64(json_member(node, "wkb"), arena, &wkb) ||
        (srid && srid->text && !number_parse_u64(srid->text, srid->len, &number)))
        return false;
    char *bytes = arena_alloc(arena, 4 + (size_t)wkb.len);
    for (int i = 0; i < 4; i++)
        bytes[i] = (char)(number >> 8 * i);
    memcpy(bytes + 4, wkb.bytes, wkb.len);
    *cell = (struct cell){.bytes = bytes, .len = 4 + wkb.len};
    return true;
}

static bool read_vector(const struct json_node *node, struct arena *arena, struct cell *cell)
{
    float *floats = arena_alloc(arena, node->count * sizeof *floats);
    *cell = (struct cell){.bytes = (char *)floats, .len = (uint32_t)(node->count * sizeof *floats)};
    for (const struct json_node *item = node->first; item; item = item->next) {
        double value;
        if (item->kind != JSON_NODE_NUMBER || !number_parse_double(item->text, item->len, &value))
            return false;
        *floats++ = (float)value;
    }
    return true;
}

static bool read_bytes(const struct sketch *sketch, const struct type *type,
                       const struct json_node *node, struct arena *arena, struct cell *cell)
{
    /* What Debezium writes for a large value that the log leaves out. */
    static const char unavailable[] = "__debezium_unavailable_value";
    if (node->kind != JSON_NODE_STRING)
        return false;
    if (!type_is_binary(type))
        *cell = (struct cell){.bytes = arena_copy(arena, node->text, node->len),
                              .len = (uint32_t)node->len};
    else if (sketch->spelling == SPELLED_BY_CANAL
                 ? !from_latin1(node, arena, cell)
                 : sketch->spelling == SPELLED_AS_STRING || !from_base64(node, arena, cell))
        return false;
    if (cell->len == strlen(unavailable) && memcmp(cell->bytes, unavailable, cell->len) == 0)
        return false;
    if (type->kind == TYPE_BINARY && type->form == FORM_FIXED && cell->len < type->length) {
        cell->bytes = memcpy(arena_zalloc(arena, type->length), cell->bytes, cell->len);
        cell->len = type->length;
    }
    return true;
}

bool foreign_read_value(const struct sketch *sketch, const struct type *type,
                        const struct json_node *node, struct arena *arena, struct cell *cell)
{
    bool by_canal = sketch->spelling == SPELLED_BY_CANAL;
    if (node->kind == JSON_NODE_OBJECT)
        return type->kind == TYPE_GEOMETRY && read_shape(node, arena, cell);
    if (node->kind == JSON_NODE_ARRAY)
        return type->kind == TYPE_VECTOR && read_vector(node, arena, cell);
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_DECIMAL:
        return read_exact(sketch, type, node, arena, cell);
    case TYPE_BIT:
        return node->kind == JSON_NODE_STRING && !by_canal
                   ? read_bits(node, arena, cell)
                   : read_exact(sketch, type, node, arena, cell);
    case TYPE_YEAR:
        if (!value_parse_scalar(type, node->text, node->len, cell))
            return false;
        cell->u = cell->u == DEBEZIUM_ZERO_YEAR ? 0 : cell->u;
        return true;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return value_parse_scalar(type, node->text, node->len, cell);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return read_time(sketch, type, node, cell);
    case TYPE_ENUM:
    case TYPE_SET:
        return by_canal && read_exact(sketch, type, node, arena, cell)
                   ? type->kind == TYPE_SET || cell->u <= type->label_count
                   : read_labels(type, node, cell);
    case TYPE_JSON:
        return foreign_read_document(node, arena, cell);
    default:
        return read_bytes(sketch, type, node, arena, cell);
    }
}
