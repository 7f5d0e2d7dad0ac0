#include "plugin/take.h"

#include "base/number.h"
#include "model/datetime.h"
#include "transform/cell_text.h"

#include <math.h>

enum {
    MOST_DECIMAL_DIGITS = 65,
    MOST_TIME_DIGITS = 6,
};

static bool take_integer(const struct type *type, const dbweir_value *value, struct cell *cell)
{
    cell->u = value->u;
    bool keeps_sign = value->i >= 0 || (value->kind == DBWEIR_INT) == (type->kind == TYPE_INT);
    return (value->kind == DBWEIR_INT || value->kind == DBWEIR_UINT) && keeps_sign &&
           cell_is_in_range(type, cell);
}

static bool take_timestamp(const struct type *type, const char *text, size_t len, struct cell *cell)
{
    int64_t unit = (int64_t)number_powers_of_ten[MOST_TIME_DIGITS - type->scale];
    char *whole = mem_strndup(text, len);
    bool is_zero = len && strspn(whole, "0-:.TZ") == len;
    /* The first moment of 1970 would read back as the zero date. */
    bool ok =
        is_zero || (strlen(whole) == len && datetime_parse_rfc3339(whole, &cell->i) && cell->i > 0);
    free(whole);
    return ok && cell->i % unit == 0;
}

static bool take_bytes(const struct type *type, const dbweir_value *value, struct arena *arena,
                       struct cell *cell)
{
    const char *data = value->len ? value->data : "";
    if ((value->kind != DBWEIR_TEXT && value->kind != DBWEIR_BYTES) || !data)
        return false;
    if (type->kind == TYPE_TIMESTAMP)
        return take_timestamp(type, data, value->len, cell);
    return cell_from_text(type, data, value->len, arena, cell);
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
               (isfinite(cell->d) ? type->kind == TYPE_DOUBLE || (float)cell->d == cell->d
                                  : type->form == FORM_NONFINITE);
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
