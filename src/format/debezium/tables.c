/* A table's definition, as Debezium's messages about schemas give it. */
#include "format/debezium/debezium.h"
#include "format/debezium/field.h"
#include "format/keyed/types.h"

#include <ctype.h>

static enum jdbc_type code_of(const struct type *type)
{
    switch (type->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return type->says_boolean == BOOLEAN_BY_NAME ? JDBC_BOOLEAN
               : type->size == 1                     ? JDBC_SMALLINT
                                                     : types_jdbc(type);
    case TYPE_YEAR:
        return JDBC_INTEGER;
    case TYPE_TIMESTAMP:
        return JDBC_ZONED_TIMESTAMP;
    case TYPE_BINARY:
        return type->form == FORM_LARGE   ? JDBC_BLOB
               : type->form == FORM_FIXED ? JDBC_BINARY
                                          : JDBC_VARBINARY;
    case TYPE_ENUM:
    case TYPE_SET:
        return JDBC_CHAR;
    case TYPE_JSON:
    case TYPE_GEOMETRY:
    case TYPE_VECTOR:
        return JDBC_OTHER;
    default:
        return types_jdbc(type);
    }
}

static void put_type_name(struct buf *out, const char *before, const struct type *type)
{
    member_json(out, before, "\"");
    size_t at = out->len;
    if (type->says_boolean == BOOLEAN_BY_NAME)
        buf_str(out, "boolean");
    else
        types_put_word(out, type);
    for (; at < out->len; at++)
        out->data[at] = (char)toupper((uint8_t)out->data[at]);
    buf_str(out, type->kind == TYPE_UINT || type->nonnegative ? " UNSIGNED" : "");
    buf_str(out, type->zerofill ? " ZEROFILL\"" : "\"");
}

/* Negative if the type has none. */
static int64_t length_of(const struct type *type)
{
    if (type->kind == TYPE_ENUM || type->says_boolean == BOOLEAN_BY_WIDTH)
        return 1;
    if (type->kind == TYPE_SET)
        return 2 * (int64_t)type->label_count - 1;
    if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        return type->form == FORM_LARGE ? -1 : (int64_t)type->length;
    bool is_time = type->kind >= TYPE_DATETIME && type->kind <= TYPE_TIME;
    int64_t length = is_time ? type->scale : type->length;
    return length ? length : -1;
}

static void put_size(struct buf *out, const char *before, int64_t size)
{
    if (size < 0)
        member_json(out, before, "null");
    else
        member_number(out, before, size);
}

static void put_column(struct buf *out, const struct column *column, size_t position,
                       struct arena *arena)
{
    const struct type *type = &column->type;
    const char *counts = column->auto_increment ? "true" : "false";
    member_text(out, "{\"name\":", column->name);
    member_number(out, ",\"jdbcType\":", code_of(type));
    put_type_name(out, ",\"nativeType\":null,\"typeName\":", type);
    put_type_name(out, ",\"typeExpression\":", type);
    member_text(out, ",\"charsetName\":", type->charset ? type->charset->name : NULL);
    put_size(out, ",\"length\":", length_of(type));
    put_size(out, ",\"scale\":",
             type->kind >= TYPE_DECIMAL && type->kind <= TYPE_DOUBLE && type->length ? type->scale
                                                                                     : -1);
    member_number(out, ",\"position\":", (int64_t)position);
    member_json(out, ",\"optional\":", column->nullable ? "true" : "false");
    member_json(out, ",\"autoIncremented\":", counts);
    member_json(out, ",\"generated\":", counts);
    member_text(out,
                ",\"comment\":null,\"defaultValueExpression\":", field_default_text(column, arena));
    struct buf label = {0};
    for (size_t i = 0; i < type->label_count; i++, label.len = 0) {
        buf_str(out, i ? "," : ",\"enumValues\":[");
        types_put_label(&label, &type->labels[i]);
        json_value_string(out, label.data, label.len);
    }
    buf_free(&label);
    buf_str(out, type->label_count ? "]}" : ",\"enumValues\":null}");
}

void debezium_put_table_change(struct buf *out, const struct table_change *change)
{
    struct arena arena = {0};
    const struct table *table = change->after, *named = table ? table : change->before;
    member_text(out, "{\"type\":", !table ? "DROP" : change->before ? "ALTER" : "CREATE");
    member_text(out, ",\"id\":", arena_printf(&arena, "\"%s\".\"%s\"", named->db, named->name));
    if (table) {
        const struct index *key = table->identity;
        member_text(
            out, ",\"table\":{\"defaultCharsetName\":", types_charset_of(table->collation, &arena));
        buf_str(out, ",\"primaryKeyColumnNames\":[");
        for (size_t i = 0; key && i < key->part_count; i++)
            member_text(out, i ? "," : "", table->columns[key->parts[i].column].name);
        for (size_t i = 0; i < table->column_count; i++) {
            buf_str(out, i ? "," : "],\"columns\":[");
            put_column(out, &table->columns[i], i + 1, &arena);
        }
    }
    buf_str(out, table ? "],\"comment\":null}}" : ",\"table\":null}");
    arena_free(&arena);
}
