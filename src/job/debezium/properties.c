#include "job/debezium/properties.h"

#include "base/utf8.h"

static const char blanks[] = " \t\f\r";

/* Reads \uXXXX, or gives 0. */
static uint32_t take_unit(const char **at)
{
    if (strncmp(*at, "\\u", 2) != 0 || strspn(*at + 2, "0123456789abcdefABCDEF") < 4)
        return 0;
    char digits[5] = {0};
    memcpy(digits, *at + 2, 4);
    *at += 6;
    return (uint32_t)strtoul(digits, NULL, 16);
}

/* From the backslash on. */
static void take_escape(const char **at, struct buf *out)
{
    static const char letters[] = "tnrf";
    const char *start = *at;
    uint32_t code = take_unit(at);
    if (code >> 10 == 0xd800 >> 10)
        code = 0x10000 + ((code & 0x3ff) << 10 | (take_unit(at) & 0x3ff));
    if (*at > start) {
        buf_end(out,
                utf8_put(buf_reserve(out, UTF8_MAX_LEN), code && utf8_can_hold(code) ? code : '?'));
        return;
    }
    char c = *++*at;
    *at += c != '\0';
    const char *letter = c ? strchr(letters, c) : NULL;
    if (c == '\n') /* The line goes on. */
        *at += strspn(*at, blanks);
    else if (c)
        buf_char(out, (char)(letter ? "\t\n\r\f"[letter - letters] : c));
}

static const char *take_text(const char **at, const char *enders, struct arena *arena)
{
    struct buf text = {0};
    while (**at && !strchr(enders, **at)) {
        if (**at == '\\')
            take_escape(at, &text);
        else
            buf_char(&text, *(*at)++);
    }
    while (text.len && strchr(blanks, text.data[text.len - 1])) /* Kafka Connect trims values. */
        text.len--;
    const char *kept = arena_strdup(arena, buf_text(&text));
    buf_free(&text);
    return kept;
}

void properties_read(const char *text, struct setting_list *list, struct arena *arena)
{
    for (const char *at = text; *(at += strspn(at, " \t\f\r\n"));) {
        if (*at == '#' || *at == '!') {
            at = strchrnul(at, '\n');
            continue;
        }
        struct setting *setting = ARENA_PUSH(arena, list->items, list->count);
        setting->offset = (size_t)(at - text);
        setting->key = take_text(&at, "=: \t\f\r\n", arena);
        at += strspn(at, blanks);
        at += *at == '=' || *at == ':';
        at += strspn(at, blanks);
        setting->value = take_text(&at, "\n", arena);
    }
}
