#include "mysql/dialect/editor.h"

#include "sql/statement_text.h"

void editor_open(struct editor *editor, struct adaptation *adaptation,
                 const struct statement *statement)
{
    const struct statement_context *context = &statement->context;
    const struct platform *platform = adaptation->platform;
    *editor = (struct editor){adaptation, platform, statement, &adaptation->arena,
                              .crosses = platform->flavour !=
                                         (context->mariadb ? FLAVOUR_MARIADB : FLAVOUR_MYSQL)};
    for (size_t i = 0; i < statement->change_count && !editor->after; i++) {
        editor->before = statement->changes[i].before;
        editor->after = statement->changes[i].after;
    }
    struct lexer lexer = statement_body_lexer(statement);
    for (size_t size = 0; size == editor->count; lexer_next(&lexer)) {
        ARENA_PUSH(editor->arena, editor->tokens, size)->lexer = lexer;
        editor->count += lexer.token.kind != TOKEN_END;
    }
}

/* Comments go, and so do the marks around what only some versions run. */
void editor_put(const struct editor *editor, struct buf *out)
{
    for (size_t i = 0; i < editor->count; i++) {
        const struct edit *edit = &editor->tokens[i];
        const struct token *token = &edit->lexer.token;
        const char *gap = i ? edit->lexer.consumed : token->text;
        size_t len = (size_t)(token->text - gap);
        if (edit->text && !*edit->text)
            continue;
        if (strspn(gap, " \t\r\n") >= len &&
            (len || !i || !editor->tokens[i - 1].text || token->kind == TOKEN_SYMBOL))
            buf_add(out, gap, len);
        else if (token->kind != TOKEN_SYMBOL || !strchr(",)", token->text[0]) ||
                 memchr(gap, '\n', len))
            buf_char(out, memchr(gap, '\n', len) ? '\n' : ' ');
        buf_add(out, edit->text ? edit->text : token->text,
                edit->text ? strlen(edit->text) : token->len);
    }
}

size_t editor_match(const struct editor *editor, size_t at, const char *phrases)
{
    struct lexer lexer = editor->tokens[size_min(at, editor->count)].lexer;
    if (!lexer_accept(&lexer, phrases))
        return 0;
    while (editor->tokens[at].lexer.token.text < lexer.token.text)
        at++;
    return at;
}

size_t editor_pass(const struct editor *editor, size_t at, const char *phrases)
{
    return size_max(editor_match(editor, at, phrases), at);
}

size_t editor_skip(const struct editor *editor, size_t at)
{
    for (int depth = 0; at < editor->count;) {
        const struct lexer *lexer = &editor->tokens[at++].lexer;
        depth += lexer_at(lexer, "(") - lexer_at(lexer, ")");
        if (depth <= 0)
            break;
    }
    return size_min(at, editor->count);
}

size_t editor_find(const struct editor *editor, struct range range, const char *phrases)
{
    size_t at = range.start;
    while (at < range.end && !editor_match(editor, at, phrases))
        at = editor_skip(editor, at);
    return size_min(at, range.end);
}

const char *editor_value(const struct editor *editor, size_t at)
{
    return lexer_value(&editor->tokens[size_min(at, editor->count)].lexer, editor->arena, NULL);
}

void editor_replace(struct editor *editor, struct range range, const char *text)
{
    for (size_t at = range.start; at < size_min(range.end, editor->count); at++)
        editor->tokens[at].text = at == range.start ? text : "";
}

static void extend(struct editor *editor, size_t at, const char *before, const char *after)
{
    struct edit *edit = &editor->tokens[size_min(at, editor->count)];
    const char *text = edit->text ? edit->text : edit->lexer.token.text;
    edit->text =
        arena_printf(editor->arena, "%s%.*s%s", before,
                     (int)(edit->text ? strlen(text) : edit->lexer.token.len), text, after);
}

void editor_surround(struct editor *editor, struct range range, const char *before,
                     const char *after)
{
    if (*before)
        extend(editor, range.start, before, "");
    if (*after)
        extend(editor, range.end - 1, "", after);
}

void editor_note(struct editor *editor, enum fidelity fidelity, const char *format, ...)
{
    struct adaptation *adaptation = editor->adaptation;
    va_list args;
    va_start(args, format);
    struct adapt_note note = {editor->kind, editor->member, fidelity,
                              arena_vprintf(editor->arena, format, args)};
    va_end(args);
    *ARENA_PUSH(editor->arena, adaptation->notes, adaptation->note_count) = note;
}

static size_t apply_rule(struct editor *editor, size_t at, const struct phrase_rule *rule)
{
    size_t end =
        platform_has(editor->platform, rule->ability) ? 0 : editor_match(editor, at, rule->phrases);
    if (!end)
        return 0;
    if (rule->has_value)
        end = editor_skip(editor, editor_pass(editor, end, "="));
    editor_replace(editor, (struct range){at, end}, rule->replacement ? rule->replacement : "");
    if (!rule->note)
        editor_note(editor, FIDELITY_CHANGED, "its option %s is left out",
                    editor_value(editor, at));
    else if (*rule->note)
        editor_note(editor, FIDELITY_CHANGED, "%s", rule->note);
    return end;
}

void editor_apply_rules(struct editor *editor, struct range range, const struct phrase_rule *rules,
                        size_t count)
{
    for (size_t at = range.start; at < range.end;) {
        size_t end = editor_match(editor, at, "AFTER"); /* A column's name is no keyword. */
        end = end ? end + 1 : 0;
        for (size_t i = 0; !end && i < count; i++)
            end = apply_rule(editor, at, &rules[i]);
        at = end ? end : editor_skip(editor, at);
    }
}
