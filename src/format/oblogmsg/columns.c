#include "format/oblogmsg/columns.h"

#include <strings.h>

/* Read in both directions; the first match wins. A size of 0 stands for any. */
static const struct code {
    uint8_t code;
    enum type_kind kind;
    uint8_t size;
} codes[] = {
    {LOGMSG_TYPE_TINY, TYPE_INT, 1},
    {LOGMSG_TYPE_SHORT, TYPE_INT, 2},
    {LOGMSG_TYPE_INT24, TYPE_INT, 3},
    {LOGMSG_TYPE_LONG, TYPE_INT, 4},
    {LOGMSG_TYPE_LONGLONG, TYPE_INT, 8},
    {LOGMSG_TYPE_NEWDECIMAL, TYPE_DECIMAL},
    {LOGMSG_TYPE_DECIMAL, TYPE_DECIMAL},
    {LOGMSG_TYPE_FLOAT, TYPE_FLOAT},
    {LOGMSG_TYPE_ORA_BINARY_FLOAT, TYPE_FLOAT},
    {LOGMSG_TYPE_DOUBLE, TYPE_DOUBLE},
    {LOGMSG_TYPE_ORA_BINARY_DOUBLE, TYPE_DOUBLE},
    {LOGMSG_TYPE_BIT, TYPE_BIT},
    {LOGMSG_TYPE_YEAR, TYPE_YEAR},
    {LOGMSG_TYPE_DATE, TYPE_DATE},
    {LOGMSG_TYPE_NEWDATE, TYPE_DATE},
    {LOGMSG_TYPE_DATETIME, TYPE_DATETIME},
    {LOGMSG_TYPE_TIMESTAMP, TYPE_TIMESTAMP},
    {LOGMSG_TYPE_TIME, TYPE_TIME},
    {LOGMSG_TYPE_ENUM, TYPE_ENUM},
    {LOGMSG_TYPE_SET, TYPE_SET},
    {LOGMSG_TYPE_JSON, TYPE_JSON},
    {LOGMSG_TYPE_GEOMETRY, TYPE_GEOMETRY},
    {LOGMSG_TYPE_TINY_BLOB, TYPE_TEXT, 1},
    {LOGMSG_TYPE_BLOB, TYPE_TEXT, 2},
    {LOGMSG_TYPE_MEDIUM_BLOB, TYPE_TEXT, 3},
    {LOGMSG_TYPE_LONG_BLOB, TYPE_TEXT, 4},
    {LOGMSG_TYPE_OB_RAW, TYPE_BINARY, 4},
    {LOGMSG_TYPE_ORA_BLOB, TYPE_BINARY, 4},
    {LOGMSG_TYPE_ROARINGBITMAP, TYPE_BINARY, 4},
};

static int code_of(const struct type *type)
{
    static const uint8_t of_times[] = {LOGMSG_TYPE_OB_TIMESTAMP_NANO,
                                       LOGMSG_TYPE_OB_TIMESTAMP_WITH_TIME_ZONE,
                                       LOGMSG_TYPE_OB_INTERVAL_YM, LOGMSG_TYPE_OB_INTERVAL_DS};
    if (type_spells_time(type))
        return of_times[type->form - FORM_LOCAL_TIME];
    bool is_string = type->kind == TYPE_TEXT || type->kind == TYPE_BINARY;
    if (is_string && type->form != FORM_LARGE)
        return type->form == FORM_FIXED ? LOGMSG_TYPE_STRING : LOGMSG_TYPE_VAR_STRING;
    enum type_kind kind = is_string ? TYPE_TEXT : type->kind == TYPE_UINT ? TYPE_INT : type->kind;
    for (const struct code *code = codes; code < codes + COUNT_OF(codes); code++) {
        if (code->kind == kind && (!code->size || code->size == type->size))
            return code->code;
    }
    return LOGMSG_TYPE_VAR_STRING;
}

static const char *encoding_of(const struct type *type, int code)
{
    if (type->kind == TYPE_TEXT && type->charset)
        return strcmp(type->charset->name, "utf8mb3") == 0 ? "utf8" : type->charset->name;
    if (type->kind == TYPE_ENUM || type->kind == TYPE_SET)
        return type->charset || !type->label_count ? "utf8mb4" : "binary";
    bool is_text = code >= LOGMSG_TYPE_JSON && code != LOGMSG_TYPE_NEWDECIMAL &&
                   type->kind != TYPE_TEXT && !type_is_binary(type);
    return is_text ? "utf8mb4" : "binary";
}

/* As enum('a','b\'c'). The escapes are \', \\ and \0. */
static void put_origin_type(struct buf *out, const struct type *type)
{
    struct type bare = *type;
    bare.label_count = 0;
    bare.charset = NULL;
    type_describe(&bare, out);
    for (size_t i = 0; i < type->label_count; i++) {
        const struct label *label = &type->labels[i];
        buf_str(out, i ? ",'" : "('");
        for (const char *at = label->text; at < label->text + label->len; at++) {
            if (!*at || *at == '\'' || *at == '\\')
                buf_char(out, '\\');
            buf_char(out, (char)(*at ? *at : '0'));
        }
        buf_str(out, i + 1 < type->label_count ? "'" : "')");
    }
}

static struct logmsg_column describe_column(const struct column *from, struct arena *arena)
{
    const struct type *type = &from->type;
    struct logmsg_column column = logmsg_unset_column;
    struct buf origin = {0};
    put_origin_type(&origin, type);
    column.name = from->name;
    column.type = code_of(type);
    column.encoding = encoding_of(type, column.type);
    column.origin_type = arena_strdup(arena, buf_text(&origin));
    column.flags = from->generated ? LOGMSG_GENERATED : 0;
    column.not_null = !from->nullable;
    column.is_signed = type->kind != TYPE_UINT && !type->nonnegative;
    buf_free(&origin);
    if ((type->kind == TYPE_DECIMAL && type->length != DECIMAL_ANY_LENGTH) ||
        type->kind == TYPE_BIT)
        column.precision = type->length;
    else if (type->length && type->kind >= TYPE_TEXT)
        column.length = type->length;
    if ((type->kind == TYPE_DECIMAL && type->scale != DECIMAL_ANY_SCALE) ||
        (type->kind >= TYPE_DATETIME && type->kind <= TYPE_TIME))
        column.scale = column.decimals = type->scale;
    return column;
}

struct key_list {
    int32_t *columns;
    size_t count;
    struct buf text;
};

static void add_key(struct key_list *list, const struct index *index, struct arena *arena)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column < 0)
            return;
    }
    for (size_t i = 0; i < index->part_count; i++) {
        int column = index->parts[i].column;
        buf_printf(&list->text, "%s%d", i ? "," : list->text.len ? ",(" : "(", column);
        size_t at = 0;
        while (at < list->count && list->columns[at] != column)
            at++;
        if (at == list->count)
            *ARENA_PUSH(arena, list->columns, list->count) = column;
    }
    buf_char(&list->text, ')');
}

struct logmsg_schema *columns_describe(const struct table *table)
{
    struct arena arena = {0};
    struct logmsg_column *columns = arena_alloc(&arena, table->column_count * sizeof *columns);
    for (size_t i = 0; i < table->column_count; i++)
        columns[i] = describe_column(&table->columns[i], &arena);
    struct key_list pk = {0}, uk = {0};
    for (size_t i = 0; i < table->index_count; i++) {
        if (table->indexes[i].kind <= INDEX_UNIQUE)
            add_key(table->indexes[i].kind == INDEX_PRIMARY ? &pk : &uk, &table->indexes[i],
                    &arena);
    }
    struct logmsg_schema *schema = logmsg_schema_new(&(struct logmsg_table){
        columns, table->column_count, "utf8mb4", pk.columns, uk.columns, pk.count, uk.count,
        pk.count ? buf_text(&pk.text) : NULL, uk.count ? buf_text(&uk.text) : NULL});
    if (!schema)
        abort();
    buf_free(&pk.text);
    buf_free(&uk.text);
    arena_free(&arena);
    return schema;
}

static bool read_labels(const char *origin, struct type *type, struct arena *arena)
{
    const char *at = origin ? strchr(origin, '(') : NULL;
    if (!at)
        return false;
    char *text = arena_alloc(arena, strlen(at));
    for (; (*at == '(' || *at == ',') && at[1] == '\''; at++) {
        struct label *label = ARENA_PUSH(arena, type->labels, type->label_count);
        label->text = text;
        for (at += 2; *at && (*at != '\'' || at[1] == '\''); at++) {
            bool escapes = (*at == '\\' || *at == '\'') && at[1];
            if (escapes)
                at++;
            *text++ = (char)(escapes && *at == '0' ? '\0' : *at);
        }
        label->len = (size_t)(text - label->text);
        *text++ = '\0';
        if (!*at || (type->charset && !charset_is_valid_utf8(label->text, label->len)))
            return false;
    }
    return type->label_count && *at == ')' && (type->kind == TYPE_ENUM || type->label_count <= 64);
}

static bool read_charset(const struct logmsg_column *column, const char *fallback,
                         struct type *type, struct error *err)
{
    const char *name = column->encoding && *column->encoding ? column->encoding : fallback;
    bool is_binary = name && strcasecmp(name, "binary") == 0;
    if (!name || strcasecmp(name, "US-ASCII") == 0 || strcasecmp(name, "UTF-8") == 0)
        name = "utf8mb4";
    type->charset = is_binary ? NULL : charset_find(name);
    return is_binary || type->charset ||
           error_set(err, ERROR_UNSUPPORTED, "the character set %.64s is not known", name);
}

/* Types that have no code of their own travel as strings. */
static void read_string(const struct logmsg_column *column, struct type *type)
{
    static const struct {
        const char *name;
        enum type_kind kind;
    } named[] = {{"uuid", TYPE_UUID}, {"inet4", TYPE_INET4}, {"inet6", TYPE_INET6}};
    const char *origin = column->origin_type ? column->origin_type : "";
    bool is_fixed = column->type == LOGMSG_TYPE_STRING;
    bool is_plain = column->type == LOGMSG_TYPE_VARCHAR ||
                    (column->type >= LOGMSG_TYPE_TINY_BLOB && column->type <= LOGMSG_TYPE_STRING);
    if (!is_plain && !type->charset) /* OceanBase calls all binary that is not a string. */
        type->charset = charset_utf8mb4;
    type->kind = type->charset ? TYPE_TEXT : TYPE_BINARY;
    if (is_plain && !type->size && column->length > 0 && column->length <= UINT16_MAX) {
        type->form = is_fixed ? FORM_FIXED : FORM_VARYING;
        type->length = (uint32_t)column->length;
    } else {
        type->form = FORM_LARGE;
        type->size = type->size ? type->size : 4;
    }
    for (size_t i = 0; i < COUNT_OF(named); i++) {
        if (strcmp(origin, named[i].name) == 0)
            *type = (struct type){named[i].kind};
    }
    if (!type->charset && type->length && strncmp(origin, "vector(", 7) == 0)
        *type = (struct type){TYPE_VECTOR, .length = type->length};
}

static void read_decimal(const struct logmsg_column *column, struct type *type)
{

    bool known = column->precision > 0 && column->precision < DECIMAL_ANY_SCALE &&
                 column->scale >= 0 && column->scale <= column->precision;
    type->length = known ? (uint32_t)column->precision : DECIMAL_ANY_LENGTH;
    type->scale = known ? (uint8_t)column->scale : DECIMAL_ANY_SCALE;
}

bool columns_read_type(const struct logmsg_column *column, const char *fallback, struct type *type,
                       struct arena *arena, struct error *err)
{
    *type = (struct type){TYPE_TEXT};
    for (const struct code *code = codes; code < codes + COUNT_OF(codes); code++) {
        if (code->code == column->type)
            *type = (struct type){code->kind, .size = code->size};
    }
    switch (type->kind) {
    case TYPE_INT:
        type->kind = column->is_signed ? TYPE_INT : TYPE_UINT;
        return true;
    case TYPE_DECIMAL:
        read_decimal(column, type);
        return true;
    case TYPE_BIT:
        type->length = column->precision > 0 && column->precision < 64 ? column->precision : 64;
        return true;
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        type->scale = column->scale > 0 && column->scale <= 6 ? (uint8_t)column->scale : 0;
        return true;
    case TYPE_GEOMETRY:
        type->shape = "geometry";
        return true;
    case TYPE_BINARY:
        type->form = FORM_LARGE;
        return true;
    case TYPE_ENUM:
    case TYPE_SET:
    case TYPE_TEXT:
        if (!read_charset(column, fallback, type, err))
            return false;
        if (type->kind != TYPE_TEXT && read_labels(column->origin_type, type, arena))
            return true;
        *type = (struct type){.size = type->size, .charset = type->charset};
        read_string(column, type);
        return true;
    default:
        return true;
    }
}
