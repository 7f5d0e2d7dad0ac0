#include "model/value.h"

#include "base/escape.h"
#include "base/log.h"
#include "base/number.h"
#include "model/datetime.h"
#include "model/json.h"

#include <math.h>

static char *put_decimal(char *out, int64_t scaled, unsigned scale)
{
    if (scaled < 0)
        *out++ = '-';
    uint64_t size = scaled < 0 ? -(uint64_t)scaled : (uint64_t)scaled;
    uint64_t unit = number_powers_of_ten[scale];
    out = number_put_u64(out, size / unit);
    if (!scale)
        return out;
    *out = '.';
    return number_put_padded(out + 1, size % unit, scale);
}

char *value_put_scalar(char *out, const struct type *type, const struct cell *cell)
{
    switch (type->kind) {
    case TYPE_INT:
        return number_put_i64(out, cell->i);
    case TYPE_DECIMAL:
        return put_decimal(out, cell->i, type->scale);
    case TYPE_FLOAT:
        return number_put_float(out, (float)cell->d);
    case TYPE_DOUBLE:
        return number_put_double(out, cell->d);
    case TYPE_DATE:
        return datetime_put_date(out, datetime_unpack(cell->u));
    case TYPE_DATETIME:
        return datetime_put(out, datetime_unpack(cell->u), ' ', type->scale);
    case TYPE_TIMESTAMP:
        return datetime_put(out, datetime_from_us(cell->i), ' ', type->scale);
    case TYPE_TIME:
        return datetime_put_duration(out, cell->i, type->scale);
    default:
        return number_put_u64(out, cell->u);
    }
}

static bool parse_decimal(const char *text, size_t len, unsigned scale, int64_t *scaled)
{
    bool negative = len && text[0] == '-';
    size_t fraction_len = scale ? scale + 1 : 0;
    if (len <= fraction_len + negative || (scale && text[len - fraction_len] != '.'))
        return false;
    uint64_t whole, fraction = 0;
    if (!number_parse_u64(text + negative, len - negative - fraction_len, &whole) ||
        (scale && !number_parse_u64(text + len - scale, scale, &fraction)) ||
        whole >= number_powers_of_ten[DECIMAL_NARROW_DIGITS - scale])
        return false;
    *scaled = (int64_t)(whole * number_powers_of_ten[scale] + fraction) * (negative ? -1 : 1);
    return true;
}

bool value_parse_scalar(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    struct datetime at;
    *cell = (struct cell){0};
    switch (type->kind) {
    case TYPE_INT:
        return number_parse_i64(text, len, &cell->i);
    case TYPE_DECIMAL:
        return parse_decimal(text, len, type->scale, &cell->i);
    case TYPE_FLOAT:
        if (!number_parse_double(text, len, &cell->d) ||
            (isfinite(cell->d) && isinf((float)cell->d)))
            return false;
        cell->d = (float)cell->d;
        return true;
    case TYPE_DOUBLE:
        return number_parse_double(text, len, &cell->d);
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        if (!len || datetime_parse(text, len, &at) != len)
            return false;
        cell->u = type->kind == TYPE_TIMESTAMP ? (uint64_t)datetime_to_us(at) : datetime_pack(at);
        return true;
    case TYPE_TIME:
        return datetime_parse_duration(text, len, &cell->i);
    default:
        return number_parse_u64(text, len, &cell->u);
    }
}

void value_put_labels(struct buf *out, const struct type *type, const struct cell *cell)
{
    if (!type->label_count) {
        buf_u64(out, cell->u);
    } else if (type->kind == TYPE_ENUM) {
        if (cell->u && cell->u <= type->label_count)
            buf_add(out, type->labels[cell->u - 1].text, type->labels[cell->u - 1].len);
    } else {
        size_t start = out->len;
        for (size_t i = 0; i < size_min(type->label_count, 64); i++) {
            if (!(cell->u >> i & 1))
                continue;
            if (out->len > start) /* As the server does: no comma after an empty label. */
                buf_char(out, ',');
            buf_add(out, type->labels[i].text, type->labels[i].len);
        }
    }
}

static void describe_text(struct buf *out, const char *text, size_t len, size_t limit)
{
    size_t shown = size_min(len, limit);
    while (shown && shown < len && (text[shown] & 0xc0) == 0x80)
        shown--;
    buf_char(out, '\'');
    log_put_printable(out, text, shown);
    buf_str(out, shown < len ? "'..." : "'");
}

void value_describe(struct buf *out, const struct type *type, const struct cell *cell, size_t limit)
{
    static const char *const states[] = {
        [CELL_NULL] = "NULL", [CELL_ABSENT] = "(not logged)", [CELL_PARTIAL] = "(edited)"};
    struct buf text = {0};
    if (cell->state != CELL_VALUE) {
        buf_str(out, states[cell->state]);
    } else if (type->label_count) {
        value_put_labels(&text, type, cell);
        describe_text(out, buf_text(&text), text.len, limit);
    } else if (!type_holds_bytes(type)) {
        const char *quote = type->kind >= TYPE_DATE && type->kind <= TYPE_TIME ? "'" : "";
        buf_str(out, quote);
        buf_end(out, value_put_scalar(buf_reserve(out, VALUE_SCALAR_MAX_LEN), type, cell));
        buf_str(out, quote);
    } else if (type->kind == TYPE_DECIMAL) {
        buf_add(out, cell->bytes, cell->len);
    } else if (type_is_binary(type)) {
        size_t shown = size_min(cell->len, limit / 2);
        buf_str(out, "x'");
        buf_end(out, escape_hex(buf_reserve(out, shown * 2 + ESCAPE_SLACK), cell->bytes, shown));
        buf_str(out, shown < cell->len ? "'..." : "'");
    } else if (type->charset) {
        charset_to_utf8(type->charset, cell->bytes, cell->len, &text);
        describe_text(out, buf_text(&text), text.len, limit);
    } else {
        describe_text(out, cell->bytes, cell->len, limit);
    }
    buf_free(&text);
}

void value_describe_key(struct buf *out, const struct table *table, const struct cell *row)
{
    enum {
        KEYLESS_COLUMNS = 6,
        VALUE_BYTES = 80,
    };
    const struct index *key = table->identity;
    size_t count = key ? key->part_count : size_min(table->column_count, KEYLESS_COLUMNS);
    for (size_t i = 0; i < count; i++) {
        size_t at = key ? (size_t)key->parts[i].column : i;
        buf_printf(out, "%s%s=", i ? " " : "", table->columns[at].name);
        value_describe(out, &table->columns[at].type, &row[at], VALUE_BYTES);
    }
}

/* Retypes are part of a JSON document's value; diffs only tell how it came about. */
static void pack_retypes(struct buf *out, const struct cell *cell)
{
    struct json_edit edit;
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op == JSON_RETYPE) {
            buf_char(out, 1);
            json_edit_add(out, &edit);
        }
    }
    buf_char(out, 0);
}

bool value_equal(const struct type *type, const struct cell *a, const struct cell *b)
{
    if (a->state != CELL_VALUE || b->state != CELL_VALUE)
        return a->state == b->state && a->state != CELL_PARTIAL;
    if (!type_holds_bytes(type))
        return a->u == b->u;
    if (a->len != b->len || memcmp(a->bytes, b->bytes, a->len) != 0)
        return false;
    if (type->kind != TYPE_JSON || (!a->has_edits && !b->has_edits))
        return true;
    struct buf of_a = {0}, of_b = {0};
    pack_retypes(&of_a, a);
    pack_retypes(&of_b, b);
    bool same = of_a.len == of_b.len && memcmp(of_a.data, of_b.data, of_a.len) == 0;
    buf_free(&of_a);
    buf_free(&of_b);
    return same;
}

void value_pack(struct buf *out, const struct type *type, const struct cell *cell)
{
    buf_char(out, (char)cell->state);
    if (cell->state != CELL_VALUE)
        return;
    if (!type_holds_bytes(type)) {
        buf_add(out, &cell->u, sizeof cell->u);
        return;
    }
    buf_varint(out, cell->len);
    buf_add(out, cell->bytes, cell->len);
    if (type->kind == TYPE_JSON)
        pack_retypes(out, cell);
}

void value_unpack(struct cursor *cur, const struct type *type, struct cell *cell)
{
    *cell = (struct cell){.state = cursor_u8(cur)};
    if (cell->state != CELL_VALUE)
        return;
    if (!type_holds_bytes(type)) {
        const uint8_t *number = cursor_take(cur, sizeof cell->u);
        if (number)
            memcpy(&cell->u, number, sizeof cell->u);
        return;
    }
    cell->len = (uint32_t)cursor_varint(cur);
    cell->bytes = (const char *)cursor_take(cur, cell->len);
    struct json_edit edit;
    while (type->kind == TYPE_JSON && cursor_u8(cur))
        json_edit_next(cur, &edit);
}

void value_pack_key(struct buf *out, const struct table *table, const struct cell *row)
{
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int column = table->identity->parts[i].column;
        value_pack(out, &table->columns[column].type, &row[column]);
    }
}
