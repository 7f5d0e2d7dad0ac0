#include "base/word.h"

#include <ctype.h>
#include <stdarg.h>

/* A log would escape a control character in its own way, which a shell does not read. */
static void put(struct buf *out, const char *text, bool is_for_log)
{
    bool is_plain = *text != '\0', has_controls = false;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        is_plain &= isalnum(*at) || strchr("%+,-./:=@_", *at);
        has_controls |= is_for_log && iscntrl(*at);
    }
    buf_str(out, has_controls ? "$'" : is_plain ? "" : "'");
    for (const unsigned char *at = (const unsigned char *)text; *at; at++) {
        if (has_controls && (iscntrl(*at) || *at == '\'' || *at == '\\'))
            buf_printf(out, "\\%03o", *at);
        else if (*at == '\'')
            buf_str(out, "'\\''");
        else
            buf_char(out, (char)*at);
    }
    buf_str(out, is_plain ? "" : "'");
}

void word_put(struct buf *out, const char *text)
{
    put(out, text, false);
}

void word_put_name(struct buf *out, const char *name)
{
    const char *quote = strpbrk(name, ".,*`:= ") ? "`" : "";
    buf_str(out, quote);
    for (; *name; name++)
        buf_add(out, *name == '`' ? "``" : name, *name == '`' ? 2 : 1);
    buf_str(out, quote);
}

struct word word_of(const char *form, ...)
{
    struct buf text = {0}, quoted = {0};
    va_list args;
    va_start(args, form);
    for (; *form; form++) {
        if (*form != '%')
            buf_char(&text, *form);
        else if (*++form == 'n')
            word_put_name(&text, va_arg(args, const char *));
        else
            buf_str(&text, va_arg(args, const char *));
    }
    va_end(args);
    put(&quoted, buf_text(&text), true);
    struct word word = {"NAME"}; /* Half a word could mean something else. */
    if (quoted.len < sizeof word.text)
        memcpy(word.text, buf_text(&quoted), quoted.len + 1);
    buf_free(&text);
    buf_free(&quoted);
    return word;
}
