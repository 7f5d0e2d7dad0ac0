#include "format/debezium/field.h"

#include "base/number.h"
#include "format/debezium/schema_text.h"
#include "model/value.h"
#include "sql/lexer.h"

#define DATA "io.debezium.data."
#define TIME "io.debezium.time."
#define CONNECT "org.apache.kafka.connect.data."

static const char start_of_time[] = "1970-01-01 00:00:00";

struct field {
    value_writer *write;
    const char *type, *name;
    unsigned digits;
    const char *inside; /* The members of the schema that follow its type. */
    const char *doc;
};

static struct field integer_field(const struct debezium_settings *settings, const struct type *type)
{
    unsigned size = type->size + (type->kind == TYPE_UINT);
    if (size <= sizeof(int64_t))
        return (struct field){write_plain, size <= 2 ? "int16" : size <= 4 ? "int32" : "int64"};
    return settings->precise_unsigned
               ? (struct field){write_decimal_bytes, "bytes", CONNECT "Decimal"}
               : (struct field){write_wrapped_unsigned, "int64"};
}

static struct field time_field(unsigned mode, const struct type *type)
{
    /* For each mode: DATE, TIME and DATETIME. */
    static const struct field fields[][3] = {
        [TIMES_CONNECT] = {{write_days, "int32", CONNECT "Date"},
                           {write_time_count, "int32", CONNECT "Time", 3},
                           {write_time_count, "int64", CONNECT "Timestamp", 3}},
        [TIMES_ISO] = {{write_iso_time, "string", TIME "IsoDate"},
                       {write_iso_time, "string", TIME "IsoTime"},
                       {write_iso_time, "string", TIME "IsoTimestamp"}},
        [TIMES_MICRO] = {{write_days, "int32", TIME "Date"},
                         {write_time_count, "int64", TIME "MicroTime", 6},
                         {write_time_count, "int64", TIME "MicroTimestamp", 6}},
        [TIMES_NANO] = {{write_days, "int32", TIME "Date"},
                        {write_time_count, "int64", TIME "NanoTime", 9},
                        {write_time_count, "int64", TIME "NanoTimestamp", 9}},
    };
    if (mode == TIMES_ADAPTIVE && type->kind == TYPE_DATETIME && type->scale <= 3)
        return (struct field){write_time_count, "int64", TIME "Timestamp", 3};
    return fields[mode == TIMES_ADAPTIVE ? TIMES_MICRO : mode][type->kind == TYPE_DATE   ? 0
                                                               : type->kind == TYPE_TIME ? 1
                                                                                         : 2];
}

static struct field shape_field(const struct type *type)
{
    if (type->shape && strcmp(type->shape, "point") == 0)
        return (struct field){
            write_shape, "struct", DATA "geometry.Point", .doc = "Geometry (POINT)",
            .inside = ",\"fields\":[" REQUIRED("double", "x") "," REQUIRED(
                "double", "y") "," OPTIONAL("bytes", "wkb") "," OPTIONAL("int32", "srid") "]"};
    return (struct field){
        write_shape, "struct", DATA "geometry.Geometry", .doc = "Geometry",
        .inside = ",\"fields\":[" REQUIRED("bytes", "wkb") "," OPTIONAL("int32", "srid") "]"};
}

static struct field field_of(const struct debezium_settings *settings, const struct type *type)
{
    static value_writer *const binary[] = {write_plain, write_plain, write_base64_url,
                                           write_lower_hex};
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return integer_field(settings, type);
    case TYPE_DECIMAL:
        if (settings->decimals == DECIMALS_DOUBLE)
            return (struct field){write_decimal_as_double, "double"};
        /* Bytes mean nothing without a scale that all values share. */
        if (settings->decimals == DECIMALS_STRING || type->scale == DECIMAL_ANY_SCALE)
            return (struct field){write_plain, "string"};
        return (struct field){write_decimal_bytes, "bytes", CONNECT "Decimal"};
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return type->kind == TYPE_FLOAT && !type->length
                   ? (struct field){write_java_float, "float"}
                   : (struct field){write_java_double, "double"};
    case TYPE_BIT:
        return type->length == 1 ? (struct field){write_boolean, "boolean"}
                                 : (struct field){write_bits_reversed, "bytes", DATA "Bits"};
    case TYPE_YEAR:
        return (struct field){write_year_from_1900, "int32", TIME "Year"};
    case TYPE_DATE:
    case TYPE_DATETIME:
    case TYPE_TIME:
        return time_field(settings->times, type);
    case TYPE_TIMESTAMP:
        return (struct field){write_iso_instant, "string", TIME "ZonedTimestamp"};
    case TYPE_BINARY:
        return (struct field){binary[settings->binary], settings->binary ? "string" : "bytes"};
    case TYPE_ENUM:
        return (struct field){write_escaped_label, "string", DATA "Enum"};
    case TYPE_SET:
        return (struct field){write_plain, "string", DATA "EnumSet"};
    case TYPE_JSON:
        return (struct field){write_compact_json, "string", DATA "Json"};
    case TYPE_GEOMETRY:
        return shape_field(type);
    case TYPE_VECTOR:
        return (struct field){write_float_array, "array", DATA "FloatVector",
                              .inside = ",\"items\":" SCHEMA_OF("float", false, "")};
    default:
        return (struct field){write_plain, "string"};
    }
}

static value_writer *flink_writer(const struct type *type)
{
    if (type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP)
        return write_real_time;
    return type->kind == TYPE_BIT && type->length == 1 ? write_boolean : write_plain;
}

static bool is_boolean(const struct debezium_settings *settings, struct layout *layout,
                       const struct column *column)
{
    const struct type *type = &column->type;
    if ((type->kind != TYPE_INT && type->kind != TYPE_UINT) || type->size != 1)
        return false;
    return type->says_boolean == BOOLEAN_BY_NAME ||
           (settings->makes_booleans && (type->says_boolean || !settings->checks_boolean_width) &&
            filter_passes(&settings->boolean_columns,
                          arena_printf(&layout->arena, "%s.%s.%s", layout->table->db,
                                       layout->table->name, column->name)));
}

const char *field_default_text(const struct column *column, struct arena *arena)
{
    if (!column->default_value)
        return NULL;
    struct lexer lexer =
        lexer_over(column->default_value, strlen(column->default_value), (struct lexer_rules){0});
    if (lexer_at(&lexer, "CURRENT_TIMESTAMP|NOW|LOCALTIME|LOCALTIMESTAMP"))
        return start_of_time;
    if (lexer_at(&lexer, "TRUE|FALSE"))
        return lexer_at(&lexer, "TRUE") ? "TRUE" : "FALSE";
    bool is_negative = lexer_accept(&lexer, "-");
    if (lexer.token.kind == TOKEN_WORD || lexer_at(&lexer, "+")) /* As in _latin1'x'. */
        lexer_next(&lexer);
    struct token token = lexer.token;
    if (token.kind == TOKEN_NUMBER)
        return arena_printf(arena, "%s%.*s", is_negative ? "-" : "", (int)token.len, token.text);
    if (token.kind == TOKEN_BITS) /* b'101' or 0b101. */
        return arena_copy(arena, token.text + 2, strspn(token.text + 2, "01"));
    return token.kind == TOKEN_STRING ? arena_copy(arena, token.text + 1, token.len - 2) : NULL;
}

/* With exactly the column's digits of fraction. */
static const char *pad_decimal(const char *text, unsigned scale, struct arena *arena)
{
    size_t whole = strcspn(text, "."), sign = *text == '-';
    if (text[sign + strspn(text + sign, "0123456789.")])
        return NULL;
    if (scale == DECIMAL_ANY_SCALE)
        return text;
    const char *fraction =
        arena_printf(arena, "%s%0*d", text + whole + (text[whole] == '.'), (int)scale, 0);
    return arena_printf(arena, "%.*s%s%s%.*s", (int)whole, text, whole == sign ? "0" : "",
                        scale ? "." : "", (int)scale, fraction);
}

/* Turns a default's text into a cell, and `type` into one that suits it. */
static bool read_default(const char *text, struct type *type, struct cell *cell,
                         struct arena *arena)
{
    if (type->kind <= TYPE_BIT && (strcmp(text, "TRUE") == 0 || strcmp(text, "FALSE") == 0))
        text = *text == 'T' ? "1" : "0";
    if (type->kind == TYPE_DECIMAL) {
        text = pad_decimal(text, type->scale, arena);
        type->length = UINT8_MAX;
    } else if (type->kind == TYPE_FLOAT && type->length) {
        type->kind = TYPE_DOUBLE;
    } else if (type->kind == TYPE_TEXT || type->kind == TYPE_ENUM || type->kind == TYPE_SET) {
        *type = (struct type){TYPE_TEXT, .charset = charset_utf8mb4};
    }
    if (!text || type->kind == TYPE_GEOMETRY || type->kind == TYPE_VECTOR)
        return false;
    *cell = (struct cell){.bytes = text, (uint32_t)strlen(text)};
    if (type->kind == TYPE_BIT)
        *cell = (struct cell){.u = strtoull(text, NULL, text[strspn(text, "01")] ? 10 : 2)};
    return type->kind == TYPE_BIT || type_holds_bytes(type) ||
           value_parse_scalar(type, text, strlen(text), cell);
}

/* A value of another type, as the slot would write it. */
static const char *written(const struct slot *slot, const struct type *type, struct cell cell,
                           struct arena *arena)
{
    struct slot quiet = *slot;
    struct buf json = {0};
    quiet.type = type;
    quiet.warned = true;
    slot->write(&json, &quiet, &cell);
    const char *text = keyed_keep(arena, &json);
    buf_free(&json);
    return text;
}

static const char *placeholder_of(const struct slot *slot, struct arena *arena)
{
    static const char text[] = "__debezium_unavailable_value";
    struct type type = {slot->type->kind, .charset = charset_utf8mb4};
    return written(slot, &type, (struct cell){.bytes = text, sizeof text - 1}, arena);
}

/* The default as JSON, or NULL. */
static const char *default_of(const struct slot *slot, const struct column *column,
                              struct arena *arena)
{
    const char *text = field_default_text(column, arena);
    struct type type = column->type;
    struct cell cell;
    if (!text || !read_default(text, &type, &cell, arena))
        return NULL;
    if (type.kind >= TYPE_DATE && type.kind <= TYPE_TIMESTAMP && !cell.u && column->nullable)
        return NULL;
    if (type.kind == TYPE_TIMESTAMP && !cell.u)
        type.scale = 0;
    text = type.kind == TYPE_TEXT ? keyed_quote(arena, text) : written(slot, &type, cell, arena);
    return strcmp(text, "null") != 0 ? text : NULL;
}

static void put_parameters(struct buf *out, const struct field *field, const struct type *type)
{
    if (strcmp(field->name, CONNECT "Decimal") == 0) {
        buf_printf(out, ",\"parameters\":{\"scale\":\"%u\",\"connect.decimal.precision\":\"%u\"}",
                   type->scale, type->kind == TYPE_UINT ? 20 : type->length);
    } else if (type->kind == TYPE_BIT) {
        buf_printf(out, ",\"parameters\":{\"length\":\"%u\"}", type->length);
    } else if (type->kind == TYPE_ENUM || type->kind == TYPE_SET) {
        struct buf allowed = {0};
        for (size_t i = 0; i < type->label_count; i++) {
            buf_str(&allowed, i ? "," : "");
            for (const char *at = type->labels[i].text; *at; at++) {
                buf_str(&allowed, *at == ',' ? "\\" : "");
                buf_char(&allowed, *at);
            }
        }
        member_text(out, ",\"parameters\":{\"allowed\":", buf_text(&allowed));
        buf_char(out, '}');
        buf_free(&allowed);
    }
}

static const char *start_of_time_for(const struct field *field, const struct type *type)
{
    if (field->write != write_iso_time)
        return "0";
    return type->kind == TYPE_DATE   ? "\"1970-01-01Z\""
           : type->kind == TYPE_TIME ? "\"00:00:00Z\""
                                     : "\"1970-01-01T00:00:00Z\"";
}

void field_add(const struct debezium_settings *settings, const struct converter *converter,
               struct layout *layout, size_t at, struct slots *slots, struct buf *fields)
{
    const struct column *column = &layout->table->columns[at];
    if (settings->for_flink) {
        slots_add(slots, layout, at, flink_writer(&column->type));
        return;
    }
    struct field field = is_boolean(settings, layout, column)
                             ? (struct field){write_boolean, "boolean"}
                             : field_of(settings, &column->type);
    bool is_bare = field.write == write_decimal_bytes && converter->numeric_decimals;
    struct slot *slot = slots_add(slots, layout, at, is_bare ? write_bare_decimal : field.write);
    slot->digits = field.digits;
    slot->widens_years = settings->widens_years;
    if (!column->nullable)
        slot->unfit_text = start_of_time_for(&field, &column->type);
    if (column->type.form == FORM_LARGE &&
        (column->type.kind == TYPE_TEXT || column->type.kind == TYPE_BINARY))
        slot->absent_text = placeholder_of(slot, &layout->arena);
    const char *fallback = default_of(slot, column, &layout->arena);
    if (fallback && converter->replaces_nulls)
        slot->null_text = fallback;
    if (fallback && (converter->replaces_nulls || !column->nullable))
        slot->unfit_text = fallback;

    buf_printf(fields, "%s{\"type\":\"%s\"%s,\"optional\":%s", fields->len ? "," : "", field.type,
               field.inside ? field.inside : "", column->nullable ? "true" : "false");
    if (field.name) {
        buf_printf(fields, ",\"name\":\"%s\",\"version\":1", field.name);
        if (field.doc)
            member_text(fields, ",\"doc\":", field.doc);
        put_parameters(fields, &field, &column->type);
    }
    if (fallback)
        member_json(fields, ",\"default\":", fallback);
    member_text(fields, ",\"field\":", column->name);
    buf_char(fields, '}');
}
