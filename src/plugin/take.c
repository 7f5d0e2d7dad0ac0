#include "plugin/take.h"

#include "base/json_read.h"
#include "base/number.h"
#include "model/datetime.h"
#include "model/value.h"

#include <math.h>

enum {
    MOST_DECIMAL_DIGITS = 65,
    MOST_TIME_DIGITS = 6,
};

static bool take_integer(const struct type *type, const dbweir_value *value, struct cell *cell)
{
    if (value->kind != DBWEIR_INT && value->kind != DBWEIR_UINT)
        return false;
    cell->u = value->u;
    bool is_negative = value->kind == DBWEIR_INT && value->i < 0;
    if (type->kind == TYPE_YEAR)
        return !cell->u || (cell->u >= 1901 && cell->u <= 2155);
    unsigned bits = type->kind == TYPE_BIT ? type->length : type->size * 8U;
    if (type->kind == TYPE_INT)
        return !((is_negative ? ~cell->u : cell->u) >> (bits - 1));
    return !is_negative && (bits == 64 || !(cell->u >> bits));
}

static bool take_decimal(const struct type *type, const char *text, struct buf *out)
{
    static const char digits[] = "0123456789";
    bool is_negative = *text == '-';
    text += is_negative;
    size_t zeros = strspn(text, "0"), whole = strspn(text + zeros, digits);
    const char *fraction = text + zeros + whole;
    fraction += *fraction == '.';
    size_t kept = strspn(fraction, digits);
    if (!(zeros + whole) || fraction[kept])
        return false;
    while (kept && fraction[kept - 1] == '0')
        kept--;
    is_negative &= whole + kept > 0;
    size_t scale = type->scale == DECIMAL_ANY_SCALE ? kept : type->scale;
    if (kept > scale || whole + scale > type->length ||
        (is_negative && type->nonnegative))
        return false;
    buf_printf(out, "%s%.*s%s%.*s", is_negative ? "-" : "", whole ? (int)whole : 1,
               whole ? text + zeros : "0", scale ? "." : "", (int)kept, fraction);
    for (; kept < scale; kept++)
        buf_char(out, '0');
    return true;
}

static bool take_time(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    bool ok = type->kind != TYPE_TIMESTAMP    ? value_parse_scalar(type, text, len, cell)
              : !text[strspn(text, "0-:.TZ")] ? len > 0
                                              : datetime_parse_rfc3339(text, &cell->i);
    struct datetime at = datetime_unpack(cell->u);
    bool is_packed = type->kind == TYPE_DATE || type->kind == TYPE_DATETIME;
    int64_t unit = (int64_t)number_powers_of_ten[MOST_TIME_DIGITS - type->scale];
    return ok && (is_packed ? at.micro : cell->i) % unit == 0 &&
           (type->kind != TYPE_DATE || !(at.hour || at.minute || at.second));
}

static bool take_labels(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    bool is_set = type->kind == TYPE_SET;
    for (const char *end = text + len; text < end || !is_set;) {
        const char *comma = is_set ? memchr(text, ',', (size_t)(end - text)) : NULL;
        size_t label_len = (size_t)((comma ? comma : end) - text), at = 0;
        while (at < type->label_count && (type->labels[at].len != label_len ||
                                          memcmp(type->labels[at].text, text, label_len) != 0))
            at++;
        if (at == type->label_count)
            return false;
        cell->u |= is_set ? 1ULL << at : at + 1;
        if (!comma)
            break;
        text = comma + 1;
    }
    return true;
}

static bool take_string(const struct type *type, const char *text, size_t len, struct buf *out)
{
    bool is_text = type->kind == TYPE_TEXT;
    while (is_text && type->form == FORM_FIXED && len && text[len - 1] == ' ')
        len--;
    size_t units = 0;
    for (size_t i = 0; i < len; i++)
        units += !is_text || (text[i] & 0xc0) != 0x80;
    if (!is_text || !type->charset)
        buf_add(out, text, len);
    else if (!charset_from_utf8(type->charset, text, len, out))
        return false;
    while (!is_text && type->form == FORM_FIXED && out->len < type->length)
        buf_char(out, '\0');
    return type->form == FORM_LARGE ? out->len < 1ULL << 8 * type->size : units <= type->length;
}

static bool is_json(const char *text, size_t len)
{
    struct arena arena = {0};
    bool ok = json_read(&arena, text, len, &(struct error){0}) != NULL;
    arena_free(&arena);
    return ok;
}

/* `text` is followed by a NUL. Bytes that the cell is to hold go to `out`. */
static bool take_text(const struct type *type, const char *text, size_t len, struct cell *cell,
                      struct buf *out)
{
    switch (type->kind) {
    case TYPE_DECIMAL:
        return strlen(text) == len && take_decimal(type, text, out) &&
               (type_holds_bytes(type) || value_parse_scalar(type, out->data, out->len, cell));
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return strlen(text) == len && take_time(type, text, len, cell);
    case TYPE_ENUM:
    case TYPE_SET:
        return take_labels(type, text, len, cell);
    case TYPE_JSON:
        buf_add(out, text, len);
        return is_json(text, len);
    case TYPE_TEXT:
    case TYPE_BINARY:
        return type->form <= FORM_LARGE && take_string(type, text, len, out);
    default:
        return false;
    }
}

static bool take_bytes(const struct type *type, const dbweir_value *value, struct arena *arena,
                       struct cell *cell)
{
    if ((value->kind != DBWEIR_TEXT && value->kind != DBWEIR_BYTES) || value->len > GIB ||
        (!value->data && value->len))
        return false;
    struct buf given = {0}, held = {0};
    buf_add(&given, value->data, value->len);
    bool ok = (type->kind == TYPE_BINARY || charset_is_valid_utf8(buf_text(&given), given.len)) &&
              take_text(type, buf_text(&given), given.len, cell, &held);
    if (ok && type_holds_bytes(type))
        *cell = (struct cell){.bytes = arena_copy(arena, buf_text(&held), held.len),
                              (uint32_t)held.len};
    buf_free(&given);
    buf_free(&held);
    return ok;
}

static bool fits(const struct column *column, const dbweir_value *value, struct arena *arena,
                 struct cell *cell)
{
    const struct type *type = &column->type;
    *cell = (struct cell){0};
    if (value->kind == DBWEIR_NULL) {
        cell->state = CELL_NULL;
        return column->nullable;
    }
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
    case TYPE_BIT:
    case TYPE_YEAR:
        return take_integer(type, value, cell);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        cell->d = value->d;
        return value->kind == DBWEIR_DOUBLE &&
               (type->kind == TYPE_DOUBLE || !isfinite(cell->d) || (float)cell->d == cell->d);
    default:
        return take_bytes(type, value, arena, cell);
    }
}

bool take_value(const struct table *table, size_t column, const dbweir_value *value,
                struct arena *arena, struct cell *cell, struct error *err)
{
    const struct column *its = &table->columns[column];
    if (fits(its, value, arena, cell))
        return true;
    struct buf type = {0};
    type_describe(&its->type, &type);
    error_format(err, ERROR_UNSUPPORTED, "it gave %s.%s.%s %s, which %s%s cannot hold exactly",
                 table->db, table->name, its->name, value->kind == DBWEIR_NULL ? "NULL" : "a value",
                 buf_text(&type), its->nullable ? "" : " NOT NULL");
    buf_free(&type);
    return error_hint(err, "dbweir/change.h says which kind of value each type takes");
}

static bool take_type(const dbweir_column *column, struct type *type)
{
    static const enum type_kind kinds[] = {TYPE_INT,  TYPE_UINT, TYPE_DOUBLE,   TYPE_DECIMAL,
                                           TYPE_DATE, TYPE_TIME, TYPE_DATETIME, TYPE_TIMESTAMP,
                                           TYPE_TEXT, TYPE_JSON, TYPE_BINARY};
    if ((size_t)column->type >= COUNT_OF(kinds))
        return false;
    type->kind = kinds[column->type];
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        type->size = 8;
        return true;
    case TYPE_DECIMAL:
        type->length = column->precision;
        type->scale = (uint8_t)column->scale;
        return type->length && type->length <= MOST_DECIMAL_DIGITS && column->scale <= type->length;
    case TYPE_TIME:
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
        type->scale = (uint8_t)column->scale;
        return column->scale <= MOST_TIME_DIGITS;
    case TYPE_TEXT:
        *type = (struct type){TYPE_TEXT, FORM_LARGE, 4, .charset = charset_utf8mb4,
                              .collation = "utf8mb4_bin"};
        return true;
    case TYPE_BINARY:
        *type = (struct type){TYPE_BINARY, FORM_LARGE, 4};
        return true;
    default:
        return true;
    }
}

static bool is_name(const char *name)
{
    return name && *name && charset_is_valid_utf8(name, strlen(name));
}

/* False unless the places in the key are 1, 2 and so on, each once. */
static bool take_key(const dbweir_table *described, struct table *table)
{
    struct index key = {"PRIMARY", INDEX_PRIMARY};
    for (size_t i = 0; i < described->column_count; i++) {
        if (described->columns[i].key)
            ARRAY_PUSH(key.parts, key.part_count)->column = -1;
    }
    bool ok = true;
    for (size_t i = 0; ok && i < described->column_count; i++) {
        unsigned place = described->columns[i].key;
        ok = !place || (place <= key.part_count && key.parts[place - 1].column < 0);
        if (ok && place)
            key.parts[place - 1].column = (int)i;
    }
    if (ok && key.part_count) {
        struct index *index = ARENA_PUSH(&table->arena, table->indexes, table->index_count);
        *index = (struct index){key.name, key.kind};
        for (size_t i = 0; i < key.part_count; i++)
            *ARENA_PUSH(&table->arena, index->parts, index->part_count) = key.parts[i];
    }
    free(key.parts);
    return ok;
}

struct table *take_table(const dbweir_table *described, struct error *err)
{
    if (!described || !is_name(described->db) || !is_name(described->name) || !described->columns ||
        !described->column_count || described->column_count > TABLE_MAX_COLUMNS) {
        error_format(err, ERROR_UNSUPPORTED,
                     "a row's table needs a db, a name, and from 1 to %d columns",
                     TABLE_MAX_COLUMNS);
        return NULL;
    }
    struct table *table = table_new(described->db, described->name);
    bool ok = true;
    for (size_t i = 0; ok && i < described->column_count; i++) {
        const dbweir_column *given = &described->columns[i];
        struct column column = {.nullable = given->nullable && !given->key};
        ok = (is_name(given->name) && table_find_column(table, given->name) < 0 &&
              take_type(given, &column.type)) ||
             error_set(err, ERROR_UNSUPPORTED,
                       "column %zu of %s.%s needs a name of its own, and a type whose precision "
                       "and scale are possible",
                       i + 1, table->db, table->name);
        column.name = arena_strdup(&table->arena, given->name);
        *ARENA_PUSH(&table->arena, table->columns, table->column_count) = column;
    }
    if (ok && (take_key(described, table) ||
               error_set(err, ERROR_UNSUPPORTED, "the key of %s.%s is not numbered 1, 2 and so on",
                         table->db, table->name)))
        return table;
    table_unref(table);
    return NULL;
}
