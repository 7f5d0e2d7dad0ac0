#include "model/type.h"

static const char *const size_prefixes[] = {
    [1] = "tiny",
    [2] = "",
    [3] = "medium",
    [4] = "long",
};

static void describe_string(const struct type *type, struct buf *out)
{
    bool text = type->kind == TYPE_TEXT;
    if (type->form == FORM_LARGE)
        buf_printf(out, "%s%s", size_prefixes[type->size], text ? "text" : "blob");
    else
        buf_printf(out, "%s%s(%u)", type->form == FORM_VARYING ? "var" : "",
                   text ? "char" : "binary", type->length);
}

static void describe_labels(const struct type *type, struct buf *out)
{
    enum {
        SHOWN = 8
    };
    for (size_t i = 0; i < size_min(type->label_count, SHOWN); i++)
        buf_printf(out, "%c'%s'", i ? ',' : '(', type->labels[i].text);
    if (type->label_count)
        buf_str(out, type->label_count > SHOWN ? ",...)" : ")");
}

void type_describe(const struct type *type, struct buf *out)
{
    static const char *const names[] = {
        [TYPE_DECIMAL] = "decimal",   [TYPE_FLOAT] = "float",
        [TYPE_DOUBLE] = "double",     [TYPE_BIT] = "bit",
        [TYPE_YEAR] = "year",         [TYPE_DATE] = "date",
        [TYPE_DATETIME] = "datetime", [TYPE_TIMESTAMP] = "timestamp",
        [TYPE_TIME] = "time",         [TYPE_ENUM] = "enum",
        [TYPE_SET] = "set",           [TYPE_JSON] = "json",
        [TYPE_GEOMETRY] = "geometry", [TYPE_VECTOR] = "vector",
        [TYPE_UUID] = "uuid",         [TYPE_INET4] = "inet4",
        [TYPE_INET6] = "inet6",
    };
    static const char *const integers[] = {
        [1] = "tinyint", [2] = "smallint", [3] = "mediumint", [4] = "int", [8] = "bigint",
    };
    if (type->shape && type->kind != TYPE_GEOMETRY) {
        buf_str(out, type->shape);
        return;
    }
    if (type->kind == TYPE_INT || type->kind == TYPE_UINT)
        buf_printf(out, "%s%s", integers[type->size], type->kind == TYPE_UINT ? " unsigned" : "");
    else if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        describe_string(type, out);
    else
        buf_str(out, names[type->kind]);

    if (type->kind == TYPE_DECIMAL)
        buf_printf(out, "(%u,%u)", type->length, type->scale);
    else if (type->kind == TYPE_BIT || type->kind == TYPE_VECTOR)
        buf_printf(out, "(%u)", type->length);
    else if (type->kind >= TYPE_DATETIME && type->kind <= TYPE_TIME && type->scale)
        buf_printf(out, "(%u)", type->scale);
    describe_labels(type, out);
    if (type->kind == TYPE_TEXT && type->charset)
        buf_printf(out, " character set %s", type->charset->name);
}

static bool labels_extend(const struct type *to, const struct type *from)
{
    if (to->label_count < from->label_count)
        return false;
    for (size_t i = 0; i < from->label_count; i++) {
        const struct label *a = &to->labels[i], *b = &from->labels[i];
        if (a->len != b->len || memcmp(a->text, b->text, a->len) != 0)
            return false;
    }
    return true;
}

/* A string that is too long is refused by the target when it comes, so lengths may differ. */
static bool string_can_hold(const struct type *to, const struct type *from)
{
    if (to->form == FORM_FIXED) { /* It would strip spaces, or pad with zeros. */
        if (from->form != FORM_FIXED || (to->kind == TYPE_BINARY && to->length != from->length))
            return false;
    }
    if (to->charset == from->charset || !to->charset || !from->charset)
        return true;
    return to->charset == charset_utf8mb4 &&
           (from->charset->is_utf8 || strcmp(from->charset->name, "ascii") == 0);
}

bool type_can_hold(const struct type *to, const struct type *from)
{
    if (from->kind == TYPE_UINT && to->kind == TYPE_INT)
        return to->size > from->size;
    if (from->kind == TYPE_DECIMAL && to->kind == TYPE_INT)
        return !from->scale && from->length <= (to->size * 8U - 1) * 3 / 10;
    if (from->kind >= TYPE_JSON && !type_is_binary(from) && to->kind == TYPE_TEXT)
        return to->charset && to->charset->is_utf8;
    if (from->kind == TYPE_VECTOR && to->kind == TYPE_BINARY)
        return to->form != FORM_FIXED;
    if (to->kind != from->kind)
        return false;
    switch (to->kind) {
    case TYPE_INT:
    case TYPE_UINT:
        return to->size >= from->size;
    case TYPE_DECIMAL:
        return to->scale == from->scale && to->length >= from->length &&
               type_holds_bytes(to) == type_holds_bytes(from);
    case TYPE_FLOAT:
    case TYPE_DOUBLE:
        return !to->length || (from->length && to->scale == from->scale);
    case TYPE_BIT:
        return to->length >= from->length;
    case TYPE_DATETIME:
    case TYPE_TIMESTAMP:
    case TYPE_TIME:
        return to->scale >= from->scale;
    case TYPE_TEXT:
    case TYPE_BINARY:
        return string_can_hold(to, from);
    case TYPE_ENUM:
    case TYPE_SET:
        return labels_extend(to, from);
    default:
        return true;
    }
}
