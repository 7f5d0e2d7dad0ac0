#include "base/escape.h"
#include "base/utf8.h"
#include "format/keyed/writers.h"
#include "model/json.h"

#include <ctype.h>

void write_hex(struct buf *out, struct slot *slot, const struct cell *cell)
{
    (void)slot;
    buf_char(out, '"');
    buf_end(out, escape_hex(buf_reserve(out, 2 * (size_t)cell->len + ESCAPE_SLACK), cell->bytes,
                            cell->len));
    buf_char(out, '"');
}

void write_lower_hex(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t at = out->len;
    for (write_hex(out, slot, cell); at < out->len; at++)
        out->data[at] = (char)tolower((uint8_t)out->data[at]);
}

void write_base64_url(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t at = out->len;
    for (write_plain(out, slot, cell); at < out->len; at++) {
        if (out->data[at] == '+' || out->data[at] == '/')
            out->data[at] = out->data[at] == '+' ? '-' : '_';
    }
}

/* Frees `text`. */
static void put_taken(struct buf *out, struct buf *text)
{
    json_value_string(out, buf_text(text), text->len);
    buf_free(text);
}

void write_latin1(struct buf *out, struct slot *slot, const struct cell *cell)
{
    (void)slot;
    struct buf text = {0};
    char *at = buf_reserve(&text, 2 * (size_t)cell->len);
    for (size_t i = 0; i < cell->len; i++)
        at = utf8_put(at, (uint8_t)cell->bytes[i]);
    buf_end(&text, at);
    put_taken(out, &text);
}

void write_escaped_label(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t at = out->len;
    for (write_plain(out, slot, cell); at < out->len; at++) {
        if (out->data[at] != ',')
            continue;
        char *end = buf_reserve(out, 2), *comma = out->data + at;
        memmove(comma + 2, comma, (size_t)(end - comma));
        comma[0] = comma[1] = '\\';
        out->len += 2;
        at += 2;
    }
}

void write_label_array(struct buf *out, struct slot *slot, const struct cell *cell)
{
    buf_char(out, '[');
    for (uint64_t left = cell->u; left; left &= left - 1) {
        buf_str(out, left == cell->u ? "" : ",");
        write_plain(out, slot, &(struct cell){.u = left & -left});
    }
    buf_char(out, ']');
}

void write_nested_json(struct buf *out, struct slot *slot, const struct cell *cell)
{
    if (!cell->len)
        buf_str(out, "null");
    else if (charset_is_valid_utf8(cell->bytes, cell->len))
        buf_add(out, cell->bytes, cell->len);
    else
        write_plain(out, slot, cell);
}

void write_compact_json(struct buf *out, struct slot *slot, const struct cell *cell)
{
    size_t start = out->len;
    write_plain(out, slot, cell);
    char *to = out->data + start;
    /* The document's own quotes and backslashes each have a backslash before them by now. */
    bool in_string = false, escaped = false;
    for (const char *at = to, *end = out->data + out->len; at < end; at++) {
        if (*at == ' ' && !in_string)
            continue;
        bool is_pair = *at == '\\';
        if (is_pair)
            *to++ = *at++;
        *to++ = *at;
        in_string ^= is_pair && *at == '"' && !escaped;
        escaped = is_pair && *at == '\\' && !escaped;
    }
    buf_end(out, to);
}

static const char *call_of(const struct json_edit *edit)
{
    if (edit->op != JSON_INSERT)
        return edit->op == JSON_REPLACE ? "JSON_REPLACE(" : "JSON_REMOVE(";
    return edit->path_len && edit->path[edit->path_len - 1] == ']' ? "JSON_ARRAY_INSERT("
                                                                   : "JSON_INSERT(";
}

void write_json_calls(struct buf *out, struct slot *slot, const struct cell *cell)
{
    const char **calls = NULL;
    size_t count = 0;
    struct buf arguments = {0}, text = {0};
    struct json_edit edit;
    for (struct cursor edits = json_edits(cell); json_edit_next(&edits, &edit);) {
        if (edit.op == JSON_RETYPE)
            continue;
        if (!count || strcmp(calls[count - 1], call_of(&edit)) != 0) {
            buf_str(&arguments, count ? ")" : "");
            *ARRAY_PUSH(calls, count) = call_of(&edit);
        }
        buf_printf(&arguments, ", '%.*s'", (int)edit.path_len, edit.path);
        if (edit.op != JSON_REMOVE)
            buf_printf(&arguments, ", %.*s", (int)edit.value_len, edit.value);
    }
    if (count || cell->state == CELL_PARTIAL) {
        for (size_t i = count; i--;)
            buf_str(&text, calls[i]);
        buf_printf(&text, "%s%s%s", slot->table->columns[slot->column].name, buf_text(&arguments),
                   count ? ")" : "");
        put_taken(out, &text);
    } else {
        write_plain(out, slot, cell);
    }
    buf_free(&arguments);
    free(calls);
}
