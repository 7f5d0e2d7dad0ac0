#include "format/json_value.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/number.h"
#include "model/datetime.h"
#include "model/value.h"

#include <math.h>

static inline char *close_quote(char *end)
{
    if (end)
        *end++ = '"';
    return end;
}

static void put_valid(struct buf *out, const char *text, size_t len)
{
    enum {
        STEP = 1 << 16 /* Keeps the room reserved for a huge value near its size. */
    };
    buf_char(out, '"');
    for (size_t at = 0; at < len; at += STEP) {
        size_t step = size_min(len - at, STEP);
        buf_end(out, escape_json(buf_reserve(out, step * 6 + ESCAPE_SLACK), text + at, step));
    }
    buf_char(out, '"');
}

static bool put_converted(struct buf *out, const struct charset *charset, const char *text,
                          size_t len)
{
    struct buf utf8 = {0};
    bool whole = charset_to_utf8(charset, text, len, &utf8);
    put_valid(out, buf_text(&utf8), utf8.len);
    buf_free(&utf8);
    return whole;
}

void json_value_string(struct buf *out, const char *text, size_t len)
{
    if (charset_is_valid_utf8(text, len))
        put_valid(out, text, len);
    else
        put_converted(out, charset_utf8mb4, text, len);
}

static char *put_base64(char *out, const void *bytes, size_t len)
{
    *out = '"';
    return close_quote(escape_base64(out + 1, bytes, len));
}

/* The writers are the hottest code of most formats. Each takes in what it calls. */
#define WRITER(name)                                                                               \
    __attribute__((flatten)) static char *name(char *out, const struct cell *cell,                 \
                                               __attribute__((unused)) const struct type *type)

WRITER(write_signed)
{
    return number_put_i64(out, cell->i);
}

WRITER(write_unsigned)
{
    return number_put_u64(out, cell->u);
}

WRITER(write_real)
{
    if (!isfinite(cell->d))
        return stpcpy(out, isnan(cell->d) ? "\"nan\"" : cell->d < 0 ? "\"-inf\"" : "\"inf\"");
    if (cell->d == 0 && signbit(cell->d)) /* Many readers take -0 for the integer 0. */
        return stpcpy(out, "-0.0");
    return type->kind == TYPE_FLOAT ? number_put_float(out, (float)cell->d)
                                    : number_put_double(out, cell->d);
}

WRITER(write_quoted_scalar)
{
    *out = '"';
    return close_quote(value_put_scalar(out + 1, type, cell));
}

WRITER(write_datetime)
{
    *out = '"';
    return close_quote(datetime_put(out + 1, datetime_unpack(cell->u), ' ', type->scale));
}

WRITER(write_timestamp)
{
    *out = '"';
    return close_quote(datetime_put_rfc3339(out + 1, cell->i, type->scale));
}

WRITER(write_binary)
{
    return put_base64(out, cell->bytes, cell->len);
}

WRITER(write_utf8)
{
    *out = '"';
    return close_quote(escape_json_checked(out + 1, cell->bytes, cell->len));
}

/* For text that never needs an escape, such as a wide decimal's. */
WRITER(write_verbatim)
{
    *out = '"';
    return close_quote(mempcpy(out + 1, cell->bytes, cell->len));
}

WRITER(write_label)
{
    if (!cell->u || cell->u > type->label_count)
        return NULL;
    const struct label *label = &type->labels[cell->u - 1];
    *out = '"';
    return label->len * 6 + 2 + ESCAPE_SLACK <= json_value_room(cell)
               ? close_quote(escape_json_checked(out + 1, label->text, label->len))
               : NULL;
}

/* NOLINTNEXTLINE(readability-non-const-parameter) */
static char *decline(char *out, const struct cell *cell, const struct type *type)
{
    (void)out, (void)cell, (void)type;
    return NULL;
}

json_value_writer *json_value_writer_for(const struct type *type, bool bigint_strings)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BIT:
    case TYPE_YEAR:
        if (bigint_strings && (type->kind == TYPE_BIT ? type->length > 53 : type->size == 8))
            return write_quoted_scalar;
        return type->kind == TYPE_INT ? write_signed : write_unsigned;
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return write_real;
    case TYPE_DATETIME:
        return write_datetime;
    case TYPE_TIMESTAMP:
        return write_timestamp;
    case TYPE_BINARY:
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
        return write_binary;
    case TYPE_ENUM:
        return type->label_count ? write_label : write_unsigned;
    case TYPE_SET:
        return type->label_count ? decline : write_unsigned;
    case TYPE_TEXT:
        return !type->charset || type->charset->is_utf8 ? write_utf8 : decline;
    case TYPE_JSON:
        return write_utf8;
    default:
        return type_holds_bytes(type) ? write_verbatim : write_quoted_scalar;
    }
}

static void put_bytes(struct buf *out, const char *bytes, size_t len)
{
    buf_end(out, put_base64(buf_reserve(out, len / 3 * 4 + 8 + ESCAPE_SLACK), bytes, len));
}

static void put_labels(struct buf *out, const struct type *type, const struct cell *cell)
{
    if (!type->label_count) {
        buf_u64(out, cell->u);
        return;
    }
    struct buf joined = {0};
    struct label label = {""};
    if (type->kind == TYPE_SET) {
        value_put_labels(&joined, type, cell);
        label = (struct label){buf_text(&joined), joined.len};
    } else if (cell->u && cell->u <= type->label_count) {
        label = type->labels[cell->u - 1];
    }
    if (type->charset || charset_is_valid_utf8(label.text, label.len))
        put_valid(out, label.text, label.len);
    else
        put_bytes(out, label.text, label.len);
    buf_free(&joined);
}

void json_value_put(struct buf *out, const struct table *table, size_t column,
                    const struct cell *cell, bool bigint_strings)
{
    const struct type *type = &table->columns[column].type;
    bool is_text = type->kind == TYPE_TEXT || type->kind == TYPE_JSON;
    const struct charset *charset = type->kind == TYPE_JSON ? charset_utf8mb4 : type->charset;
    if (cell->state == CELL_NULL ||
        (!is_text && !type_is_binary(type) && type->kind != TYPE_ENUM && type->kind != TYPE_SET))
        buf_end(out, json_value_put_simple(buf_reserve(out, json_value_room(cell)), type, cell,
                                           bigint_strings));
    else if (!is_text && !type_is_binary(type))
        put_labels(out, type, cell);
    else if (is_text && (!charset || charset->is_utf8) &&
             charset_is_valid_utf8(cell->bytes, cell->len))
        put_valid(out, cell->bytes, cell->len);
    else if (!is_text || !charset)
        put_bytes(out, cell->bytes, cell->len);
    else if (!put_converted(out, charset, cell->bytes, cell->len))
        log_warn_once("%s.%s.%s holds bytes that are no character of %s; each is shown as '?', as "
                      "SELECT shows it",
                      table->db, table->name, table->columns[column].name, charset->name);
}
