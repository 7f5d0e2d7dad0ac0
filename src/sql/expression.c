#include "sql/expression.h"

#include "base/charset.h"

void expression_quote_name(const char *name, struct buf *out)
{
    buf_char(out, '`');
    for (; *name; name++) {
        if (*name == '`')
            buf_char(out, '`');
        buf_char(out, *name);
    }
    buf_char(out, '`');
}

static void put_string(const char *bytes, size_t len, struct buf *out)
{
    bool is_text = charset_is_valid_utf8(bytes, len);
    buf_str(out, is_text ? "'" : "x'");
    for (size_t i = 0; i < len; i++) {
        if (!is_text)
            buf_printf(out, "%02X", (uint8_t)bytes[i]);
        else if (bytes[i] == '\0')
            buf_str(out, "\\0");
        else if (bytes[i] == '\'' || bytes[i] == '\\')
            buf_printf(out, "%c%c", bytes[i], bytes[i]);
        else
            buf_char(out, bytes[i]);
    }
    buf_char(out, '\'');
}

static const char *keep(struct buf *text, struct arena *arena)
{
    const char *copy = arena_copy(arena, text->data, text->len);
    buf_free(text);
    return copy;
}

const char *expression_between(const struct lexer *from, const struct lexer *to,
                               struct arena *arena)
{
    struct buf out = {0};
    for (struct lexer lexer = *from; lexer.token.text < to->consumed; lexer_next(&lexer)) {
        if (out.len && lexer.token.text != lexer.consumed)
            buf_char(&out, ' ');
        if (lexer.token.kind == TOKEN_NAME) {
            expression_quote_name(lexer_value(&lexer, arena, NULL), &out);
        } else if (lexer.token.kind == TOKEN_STRING) {
            size_t len;
            const char *bytes = lexer_value(&lexer, arena, &len);
            put_string(bytes, len, &out);
        } else {
            buf_add(&out, lexer.token.text, lexer.token.len);
        }
    }
    return keep(&out, arena);
}

/* Not a function, a qualifier, or the prefix of a literal such as DATE '2031-01-01'. */
static bool may_be_column(const struct lexer *lexer)
{
    if (!lexer_at_name(lexer))
        return false;
    struct lexer ahead = *lexer;
    lexer_next(&ahead);
    return !lexer_at(&ahead, "(|.") && ahead.token.kind != TOKEN_STRING;
}

const char *expression_visit_columns(const char *expression, expression_visitor visit, void *self,
                                     struct arena *arena)
{
    if (!expression)
        return NULL;
    struct buf out = {0};
    const char *copied = expression;
    for (struct lexer lexer = lexer_over(expression, strlen(expression), (struct lexer_rules){0});
         lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        if (lexer_accept(&lexer, "AS|COLLATE|USING|CHARSET|CHARACTER SET") ||
            !may_be_column(&lexer))
            continue;
        const char *new_name = visit(self, lexer_value(&lexer, arena, NULL));
        if (new_name) {
            buf_add(&out, copied, (size_t)(lexer.token.text - copied));
            expression_quote_name(new_name, &out);
            copied = lexer.token.text + lexer.token.len;
        }
    }
    if (copied == expression)
        return expression;
    buf_str(&out, copied);
    return keep(&out, arena);
}
