/*
 *     id:6 flags:2 len:1 db 00 len:1 table 00 columns:L types meta_len:L meta nullable_bitmap
 *
 * then optional fields, each field:1 len:L value. Most list something for every column of one
 * class, in order: signs (high bit first), collations, labels, dimensions.
 */
#include "mysql/binlog/table_map.h"

#include "mysql/value/collation.h"
#include "mysql/value/decimal.h"

#include <stdio.h>

enum optional_field {
    FIELD_SIGNS = 1,
    FIELD_USUAL_COLLATION = 2, /* Then pairs of index and collation for the exceptions. */
    FIELD_COLLATIONS = 3,
    FIELD_NAMES = 4,
    FIELD_SET_LABELS = 5,
    FIELD_ENUM_LABELS = 6,
    FIELD_SHAPES = 7,
    FIELD_KEY = 8,
    FIELD_KEY_WITH_PREFIXES = 9,
    FIELD_USUAL_LABEL_COLLATION = 10,
    FIELD_LABEL_COLLATIONS = 11,
    FIELD_VISIBLE = 12,
    FIELD_DIMENSIONS = 13,
};

struct parse {
    struct table *table;
    struct table_map *map;
    bool mariadb;
};

static struct cursor read_start(const struct event *event, uint64_t *id, uint16_t *flags,
                                struct cursor *db, struct cursor *name)
{
    struct cursor cur = event->body;
    *id = cursor_le(&cur, event->fixed_bytes == 6 ? 4 : 6);
    *flags = (uint16_t)cursor_le(&cur, 2);
    *db = cursor_slice(&cur, cursor_u8(&cur));
    cursor_take(&cur, 1);
    *name = cursor_slice(&cur, cursor_u8(&cur));
    cursor_take(&cur, 1);
    return cur;
}

bool table_map_peek(const struct event *event, uint64_t *id, struct cursor *db, struct cursor *name,
                    struct error *err)
{
    return !read_start(event, id, &(uint16_t){0}, db, name).failed || event_malformed(event, err);
}

static bool read_bounded_string(struct mapped_column *column, struct type *type, unsigned max_bytes)
{
    type->kind = TYPE_TEXT;
    column->size = max_bytes > 255 ? 2 : 1;
    type->compressed = column->wire_type == WIRE_PACKED_VARCHAR;
    type->length = column->max_bytes = max_bytes - (type->compressed && max_bytes);
    return true;
}

/* The first byte is the real type, with two bits of a long CHAR's size folded into it. */
static bool read_string(struct cursor *meta, struct mapped_column *column, struct type *type)
{
    unsigned first = cursor_u8(meta), second = cursor_u8(meta);
    column->wire_type = (uint8_t)(first | 0x30);
    if (column->wire_type == WIRE_ENUM || column->wire_type == WIRE_SET) {
        type->kind = column->wire_type == WIRE_ENUM ? TYPE_ENUM : TYPE_SET;
        column->size = (uint8_t)second;
        return second >= 1 && second <= 8;
    }
    type->form = FORM_FIXED;
    return column->wire_type == WIRE_STRING &&
           read_bounded_string(column, type, ((first & 0x30) ^ 0x30) << 4 | second);
}

/* False for a type that we do not know, or metadata that no server writes. */
static bool read_type(struct cursor *meta, struct mapped_column *column, struct type *type)
{
    static const struct {
        uint8_t kind, size;
    } plain[256] = {
        [WIRE_TINY] = {TYPE_INT, 1},
        [WIRE_SHORT] = {TYPE_INT, 2},
        [WIRE_INT24] = {TYPE_INT, 3},
        [WIRE_LONG] = {TYPE_INT, 4},
        [WIRE_LONGLONG] = {TYPE_INT, 8},
        [WIRE_FLOAT] = {TYPE_FLOAT, 4},
        [WIRE_DOUBLE] = {TYPE_DOUBLE, 8},
        [WIRE_YEAR] = {TYPE_YEAR, 1},
        [WIRE_DATE] = {TYPE_DATE, 3},
        [WIRE_NEW_DATE] = {TYPE_DATE, 3},
        [WIRE_OLD_TIMESTAMP] = {TYPE_TIMESTAMP, 4},
        [WIRE_OLD_TIME] = {TYPE_TIME, 3},
        [WIRE_OLD_DATETIME] = {TYPE_DATETIME, 8},
        [WIRE_TIMESTAMP] = {TYPE_TIMESTAMP, 4},
        [WIRE_DATETIME] = {TYPE_DATETIME, 5},
        [WIRE_TIME] = {TYPE_TIME, 3},
        [WIRE_BLOB] = {TYPE_TEXT},
        [WIRE_PACKED_BLOB] = {TYPE_TEXT},
        [WIRE_JSON] = {TYPE_JSON},
        [WIRE_GEOMETRY] = {TYPE_GEOMETRY},
        [WIRE_VECTOR] = {TYPE_VECTOR},
    };
    type->kind = plain[column->wire_type].kind;
    column->size = plain[column->wire_type].size;
    switch (column->wire_type) {
    case WIRE_FLOAT:
    case WIRE_DOUBLE:
        return cursor_u8(meta) == column->size;
    case WIRE_TIMESTAMP:
    case WIRE_DATETIME:
    case WIRE_TIME:
        type->scale = cursor_u8(meta);
        return type->scale <= 6;
    case WIRE_BIT:
        type->kind = TYPE_BIT;
        type->length = cursor_u8(meta);
        type->length += cursor_u8(meta) * 8U;
        column->size = (uint8_t)((type->length + 7) / 8);
        return type->length <= 64;
    case WIRE_DECIMAL:
        type->kind = TYPE_DECIMAL;
        type->length = cursor_u8(meta);
        type->scale = cursor_u8(meta);
        if (!type->length || type->length > 65 || type->scale > type->length)
            return false;
        column->size = (uint8_t)decimal_size(type->length, type->scale);
        return true;
    case WIRE_VARCHAR:
    case WIRE_PACKED_VARCHAR:
        return read_bounded_string(column, type, (unsigned)cursor_le(meta, 2));
    case WIRE_STRING:
        return read_string(meta, column, type);
    case WIRE_BLOB:
    case WIRE_PACKED_BLOB:
    case WIRE_JSON:
    case WIRE_GEOMETRY:
    case WIRE_VECTOR:
        type->form = FORM_LARGE;
        type->compressed = column->wire_type == WIRE_PACKED_BLOB;
        type->size = column->size = cursor_u8(meta);
        return column->size >= 1 && column->size <= 4;
    default:
        type->size = type->kind == TYPE_INT ? column->size : 0;
        return column->size != 0;
    }
}

/* Whether `field` has an entry for a column of this type. */
static bool is_listed(const struct parse *parse, const struct type *type, uint8_t field)
{
    switch (field) {
    case FIELD_SIGNS:
        return type->kind <= TYPE_DOUBLE || type->kind == TYPE_YEAR;
    case FIELD_USUAL_COLLATION:
    case FIELD_COLLATIONS:
        return type->kind == TYPE_TEXT || type->kind == TYPE_VECTOR ||
               (type->kind == TYPE_GEOMETRY && parse->mariadb);
    case FIELD_SET_LABELS:
        return type->kind == TYPE_SET;
    case FIELD_ENUM_LABELS:
        return type->kind == TYPE_ENUM;
    case FIELD_USUAL_LABEL_COLLATION:
    case FIELD_LABEL_COLLATIONS:
        return type->kind == TYPE_ENUM || type->kind == TYPE_SET;
    case FIELD_SHAPES:
        return type->kind == TYPE_GEOMETRY;
    case FIELD_DIMENSIONS:
        return type->kind == TYPE_VECTOR;
    default:
        return field == FIELD_NAMES || field == FIELD_VISIBLE;
    }
}

static uint64_t collation_among_exceptions(struct cursor value, size_t index)
{
    uint64_t usual = cursor_lenenc(&value);
    while (cursor_left(&value)) {
        bool found = cursor_lenenc(&value) == index;
        uint64_t collation = cursor_lenenc(&value);
        if (found)
            return collation;
    }
    return usual;
}

static void set_collation(const struct parse *parse, size_t at, uint64_t id)
{
    struct type *type = &parse->table->columns[at].type;
    const char *name = collation_name((unsigned)id, parse->mariadb);
    if (!name || type_is_binary(type))
        return;
    parse->map->columns[at].knows_charset = true;
    type->charset = collation_charset(name);
    type->collation = type->charset ? name : NULL;
    if (type->kind != TYPE_TEXT)
        return;
    if (type->charset)
        type->length /= type->charset->max_bytes;
    else
        type->kind = TYPE_BINARY;
}

static struct label read_text(struct arena *arena, struct cursor *value)
{
    struct cursor text = cursor_slice(value, cursor_lenenc(value));
    return (struct label){arena_copy(arena, text.at, cursor_left(&text)), cursor_left(&text)};
}

static bool high_first_bit(struct cursor value, size_t index)
{
    cursor_take(&value, index / 8);
    return cursor_u8(&value) & 0x80 >> index % 8;
}

static const char *shape_name(uint64_t code)
{
    static const char *const names[] = {
        "geometry",   "point",           "linestring",   "polygon",
        "multipoint", "multilinestring", "multipolygon", "geometrycollection"};
    return names[code < COUNT_OF(names) ? code : 0];
}

/* Reads the entry for column `at`, which is number `index` of those that the field lists. */
static void read_entry(struct parse *parse, uint8_t field, struct cursor *value, size_t at,
                       size_t index)
{
    struct arena *arena = &parse->table->arena;
    struct column *column = &parse->table->columns[at];
    struct type *type = &column->type;
    switch (field) {
    case FIELD_SIGNS:
        parse->map->columns[at].knows_sign = true;
        if (type->kind == TYPE_INT && high_first_bit(*value, index))
            type->kind = TYPE_UINT;
        else if (type->kind >= TYPE_DECIMAL && type->kind <= TYPE_DOUBLE)
            type->nonnegative = high_first_bit(*value, index);
        break;
    case FIELD_SHAPES:
        type->shape = shape_name(cursor_lenenc(value));
        break;
    case FIELD_USUAL_COLLATION:
    case FIELD_USUAL_LABEL_COLLATION:
        set_collation(parse, at, collation_among_exceptions(*value, index));
        break;
    case FIELD_COLLATIONS:
    case FIELD_LABEL_COLLATIONS:
        set_collation(parse, at, cursor_lenenc(value));
        break;
    case FIELD_NAMES:
        column->name = read_text(arena, value).text;
        parse->map->has_names = true;
        break;
    case FIELD_VISIBLE:
        column->invisible = !high_first_bit(*value, index);
        break;
    case FIELD_DIMENSIONS:
        type->length = (uint32_t)cursor_lenenc(value);
        break;
    default:
        for (uint64_t count = cursor_lenenc(value); count && !value->failed; count--)
            *ARENA_PUSH(arena, type->labels, type->label_count) = read_text(arena, value);
    }
}

static void read_key(struct table *table, struct cursor *value, bool with_prefixes)
{
    struct index *key = ARENA_PUSH(&table->arena, table->indexes, table->index_count);
    *key = (struct index){.name = "PRIMARY", .kind = INDEX_PRIMARY};
    do {
        uint64_t column = cursor_lenenc(value);
        if (column >= table->column_count)
            cursor_fail(value);
        *ARENA_PUSH(&table->arena, key->parts, key->part_count) = (struct index_part){
            .column = (int)column, .prefix = with_prefixes ? (uint32_t)cursor_lenenc(value) : 0};
    } while (cursor_left(value));
}

static bool read_optional(struct parse *parse, struct cursor *cur)
{
    struct table *table = parse->table;
    while (cursor_left(cur)) {
        uint8_t field = cursor_u8(cur);
        struct cursor value = cursor_slice(cur, cursor_lenenc(cur));
        if (field == FIELD_KEY || field == FIELD_KEY_WITH_PREFIXES)
            read_key(table, &value, field == FIELD_KEY_WITH_PREFIXES);
        for (size_t at = 0, index = 0; at < table->column_count; at++) {
            if (is_listed(parse, &table->columns[at].type, field))
                read_entry(parse, field, &value, at, index++);
        }
        if (value.failed)
            return false;
    }
    return true;
}

static void convert_labels(struct table *table)
{
    struct buf text = {0};
    for (size_t at = 0; at < table->column_count; at++) {
        const struct type *type = &table->columns[at].type;
        for (size_t i = 0; type->charset && i < type->label_count; i++) {
            text.len = 0;
            charset_to_utf8(type->charset, type->labels[i].text, type->labels[i].len, &text);
            type->labels[i] =
                (struct label){arena_copy(&table->arena, text.data, text.len), text.len};
        }
    }
    buf_free(&text);
}

static bool read_columns(struct parse *parse, const struct event *event, struct cursor *cur,
                         struct error *err)
{
    struct table *table = parse->table;
    uint64_t count = cursor_lenenc(cur);
    if (count > TABLE_MAX_COLUMNS)
        return error_set(err, ERROR_UNSUPPORTED, "a table has more than the limit of %d columns",
                         TABLE_MAX_COLUMNS);
    const uint8_t *types = cursor_take(cur, count);
    struct cursor meta = cursor_slice(cur, cursor_lenenc(cur));
    const uint8_t *nullable = cursor_take(cur, (count + 7) / 8);
    if (!types || !nullable || cur->failed || !count)
        return event_malformed(event, err);
    parse->map->columns = arena_zalloc(&table->arena, count * sizeof *parse->map->columns);
    for (size_t at = 0; at < count; at++) {
        struct column *column = ARENA_PUSH(&table->arena, table->columns, table->column_count);
        char name[24];
        snprintf(name, sizeof name, "@%zu", at + 1);
        column->name = arena_strdup(&table->arena, name);
        column->nullable = nullable[at / 8] >> at % 8 & 1;
        parse->map->columns[at].wire_type = types[at];
        if (!read_type(&meta, &parse->map->columns[at], &column->type))
            return error_set(err, ERROR_UNSUPPORTED, "column %zu of %s.%s has the unknown type %u",
                             at + 1, table->db, table->name, types[at]);
    }
    if (meta.failed || cursor_left(&meta) || !read_optional(parse, cur))
        return event_malformed(event, err);
    convert_labels(table);
    return true;
}

bool table_map_parse(const struct event *event, bool mariadb, struct table_map *map,
                     struct error *err)
{
    struct cursor db, name;
    *map = (struct table_map){0};
    struct cursor cur = read_start(event, &map->id, &map->flags, &db, &name);
    struct table *table = table_new(NULL, NULL);
    table->db = arena_copy(&table->arena, db.at, cursor_left(&db));
    table->name = arena_copy(&table->arena, name.at, cursor_left(&name));
    table->guessed = true;
    if (!read_columns(&(struct parse){table, map, mariadb}, event, &cur, err)) {
        table_unref(table);
        return false;
    }
    map->table = table_seal(table);
    return true;
}
