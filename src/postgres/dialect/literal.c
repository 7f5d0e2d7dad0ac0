#include "postgres/dialect/literal.h"

#include "base/escape.h"
#include "model/json.h"
#include "model/value.h"

/* For each byte that is special in a place: what comes before it, and what stands for it. */
typedef const char escapes[256][2];

static escapes in_name = {['"'] = "\"\""};
static escapes in_literal = {['\''] = "''"};
static escapes in_element = {['\''] = "''", ['"'] = "\\\"", ['\\'] = "\\\\"};
static escapes in_field = {['\\'] = "\\\\", ['\t'] = "\\t", ['\n'] = "\\n", ['\r'] = "\\r"};

static void put_escaped(struct buf *out, const char *text, size_t len, escapes table)
{
    char *at = buf_reserve(out, 2 * len);
    for (size_t i = 0; i < len; i++) {
        const char *escape = table[(uint8_t)text[i]];
        if (escape[0])
            at = mempcpy(at, escape, 2);
        else
            *at++ = text[i];
    }
    buf_end(out, at);
}

static void put_quoted(struct buf *out, const char *text, size_t len, char quote)
{
    buf_char(out, quote);
    put_escaped(out, text, len, quote == '"' ? in_name : in_literal);
    buf_char(out, quote);
}

void literal_put_name(struct buf *out, struct name name)
{
    if (name.db)
        put_quoted(out, name.db, strlen(name.db), '"');
    if (name.db && name.name)
        buf_char(out, '.');
    if (name.name)
        put_quoted(out, name.name, strlen(name.name), '"');
}

void literal_put_text(struct buf *out, const char *text, size_t len)
{
    put_quoted(out, text, len, '\'');
}

void literal_put_bytes(struct buf *out, const void *bytes, size_t len)
{
    literal_put_value(out, &(struct type){TYPE_BINARY},
                      &(struct cell){.bytes = bytes, .len = (uint32_t)len});
}

static void put_bare(struct buf *out, const struct type *type, const struct cell *cell,
                     escapes table)
{
    if (type->kind == TYPE_BIT) {
        for (uint32_t bit = type->length; bit--;)
            buf_char(out, cell->u >> bit & 1 ? '1' : '0');
    } else if (!type_holds_bytes(type)) {
        buf_end(out, value_put_scalar(buf_reserve(out, VALUE_SCALAR_MAX_LEN), type, cell));
    } else if (type->kind == TYPE_BINARY) {
        put_escaped(out, "\\x", 2, table);
        buf_end(out, escape_hex(buf_reserve(out, (size_t)cell->len * 2 + ESCAPE_SLACK), cell->bytes,
                                cell->len));
    } else {
        put_escaped(out, cell->bytes, cell->len, table);
    }
}

static void put_enclosed(struct buf *out, const struct type *type, const struct cell *cell,
                         char quote)
{
    if (cell->state == CELL_NULL) {
        buf_str(out, "NULL");
        return;
    }
    buf_char(out, quote);
    put_bare(out, type, cell, quote == '"' ? in_element : in_literal);
    buf_char(out, quote);
}

void literal_put_value(struct buf *out, const struct type *type, const struct cell *cell)
{
    put_enclosed(out, type, cell, '\'');
}

void literal_put_element(struct buf *out, const struct type *type, const struct cell *cell)
{
    put_enclosed(out, type, cell, '"');
}

void literal_put_field(struct buf *out, const struct type *type, const struct cell *cell)
{
    if (cell->state == CELL_NULL)
        buf_str(out, "\\N");
    else
        put_bare(out, type, cell, in_field);
}

/* Appends one leg of a path as text, and gives where the next begins. */
static const char *put_leg(struct buf *out, const char *at, const char *end, bool *is_index)
{
    *is_index = *at++ == '[';
    const char *start = at;
    if (!*is_index && at < end && *at == '"') { /* The server undoes its escapes. */
        for (at++; at < end - 1 && *at != '"'; at++)
            at += *at == '\\';
        literal_put_text(out, start, (size_t)(++at - start));
        buf_str(out, "::jsonb#>>'{}'");
        return at;
    }
    while (at < end && !strchr(*is_index ? "]" : ".[", *at))
        at++;
    if (*is_index && *start == 'l') /* last, or last-N. */
        buf_printf(out, "'-%llu'", (at - start > 4 ? strtoull(start + 5, NULL, 10) : 0) + 1);
    else
        literal_put_text(out, start, (size_t)(at - start));
    return at + *is_index;
}

static void put_edit(struct buf *document, const struct json_edit *edit)
{
    struct buf path = {0}, out = {0};
    bool in_array = false;
    for (const char *at = edit->path + 1, *end = edit->path + edit->path_len; at < end;) {
        buf_str(&path, path.len ? "," : "");
        at = put_leg(&path, at, end, &in_array);
    }
    if (edit->op == JSON_REMOVE) {
        buf_printf(&out, "(%s#-ARRAY[%s])", buf_text(document), buf_text(&path));
    } else {
        if (path.len)
            buf_printf(&out, "%s(%s,ARRAY[%s],",
                       edit->op == JSON_INSERT && in_array ? "jsonb_insert" : "jsonb_set",
                       buf_text(document), buf_text(&path));
        literal_put_text(&out, edit->value, edit->value_len);
        buf_str(&out, path.len ? "::jsonb)" : "::jsonb");
    }
    buf_free(&path);
    buf_free(document);
    *document = out;
}

void literal_put_edits(struct buf *out, const char *column, const struct cell *cell)
{
    struct buf document = {0};
    literal_put_name(&document, (struct name){.name = column});
    struct json_edit edit;
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op != JSON_RETYPE)
            put_edit(&document, &edit);
    }
    buf_add(out, document.data, document.len);
    buf_free(&document);
}
