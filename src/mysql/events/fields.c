#include "mysql/events/fields.h"

#include "base/escape.h"
#include "base/log.h"
#include "format/json_value.h"
#include "model/datetime.h"

struct buf *fields_name(struct fields *fields, const char *name)
{
    struct buf *out = &fields->out;
    if (fields->follows)
        buf_char(out, fields->json ? ',' : ' ');
    fields->follows = true;
    if (name && fields->json)
        json_value_text(out, name);
    else if (name)
        log_put_printable(out, name, strlen(name));
    if (name)
        buf_char(out, fields->json ? ':' : '=');
    return out;
}

void fields_open(struct fields *fields, const char *name, char bracket)
{
    buf_char(fields_name(fields, name), bracket);
    fields->follows = false;
}

void fields_close(struct fields *fields, char bracket)
{
    buf_char(&fields->out, bracket);
    fields->follows = true;
}

void fields_open_lines(struct fields *fields, const char *name)
{
    if (fields->json)
        fields_open(fields, name, '[');
}

void fields_open_line(struct fields *fields)
{
    if (fields->json)
        fields_open(fields, NULL, '{');
    else
        buf_str(&fields->out, "\n    ");
    fields->follows = false;
}

void fields_close_line(struct fields *fields)
{
    if (fields->json)
        fields_close(fields, '}');
}

void fields_close_lines(struct fields *fields)
{
    if (fields->json)
        fields_close(fields, ']');
}

void fields_number(struct fields *fields, const char *name, uint64_t value)
{
    buf_u64(fields_name(fields, name), value);
}

void fields_signed(struct fields *fields, const char *name, int64_t value)
{
    buf_i64(fields_name(fields, name), value);
}

void fields_bool(struct fields *fields, const char *name, bool value)
{
    buf_str(fields_name(fields, name), value ? "true" : "false");
}

void fields_time(struct fields *fields, const char *name, int64_t time_us, unsigned digits)
{
    char text[DATETIME_MAX_LEN];
    const char *end = datetime_put_rfc3339(text, time_us, digits);
    fields_text(fields, name, cursor_over(text, (size_t)(end - text)));
}

void fields_bytes(struct fields *fields, const char *name, struct cursor bytes)
{
    struct buf *out = fields_name(fields, name);
    size_t len = cursor_left(&bytes);
    buf_char(out, '"');
    buf_end(out, escape_base64(buf_reserve(out, len / 3 * 4 + 4 + ESCAPE_SLACK), bytes.at, len));
    buf_char(out, '"');
}

static bool is_one_word(struct cursor text)
{
    for (const uint8_t *at = text.at; at < text.end; at++) {
        if (*at <= ' ' || strchr("\"=[]{}", *at))
            return false;
    }
    return text.at < text.end;
}

void fields_text(struct fields *fields, const char *name, struct cursor text)
{
    struct buf *out = fields_name(fields, name);
    size_t len = cursor_left(&text);
    if (fields->json) {
        json_value_string(out, (const char *)text.at, len);
    } else {
        const char *quote = is_one_word(text) ? "" : "\"";
        buf_str(out, quote);
        log_put_printable(out, (const char *)text.at, len);
        buf_str(out, quote);
    }
    if (name && !charset_is_valid_utf8(text.at, len)) {
        char *exact = mem_printf("%s_base64", name);
        fields_bytes(fields, exact, text);
        free(exact);
    }
}
