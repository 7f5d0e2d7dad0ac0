#include "format/plain.h"

#include "base/log.h"
#include "format/json_value.h"
#include "model/value.h"

static bool has_labels(const struct type *type)
{
    return type->kind == TYPE_ENUM || type->kind == TYPE_SET;
}

bool plain_is_binary(const struct type *type, const struct cell *cell)
{
    if (type->charset || (type->kind != TYPE_TEXT && !has_labels(type)))
        return type_is_binary(type);
    if (type->kind == TYPE_TEXT)
        return !charset_is_valid_utf8(cell->bytes, cell->len);
    struct buf labels = {0};
    value_put_labels(&labels, type, cell);
    bool is_text = charset_is_valid_utf8(buf_text(&labels), labels.len);
    buf_free(&labels);
    return !is_text;
}

void plain_put(struct buf *out, const struct table *table, size_t column, const struct cell *cell)
{
    const struct type *type = &table->columns[column].type;
    if (has_labels(type)) {
        value_put_labels(out, type, cell);
    } else if (type->kind == TYPE_TEXT && type->charset) {
        if (!charset_to_utf8(type->charset, cell->bytes, cell->len, out))
            log_warn_once("%s.%s.%s holds bytes that are no character of %s; each is shown as '?', "
                          "as SELECT shows it",
                          table->db, table->name, table->columns[column].name, type->charset->name);
    } else if (type->kind == TYPE_TEXT || type->kind == TYPE_JSON || type_is_binary(type)) {
        buf_add(out, cell->bytes, cell->len);
    } else { /* None of these has a character that JSON escapes. */
        char *start = buf_reserve(out, json_value_room(cell));
        size_t len = (size_t)(json_value_put_simple(start, type, cell, false) - start);
        if (*start == '"')
            memmove(start, start + 1, len -= 2);
        out->len += len;
    }
}
