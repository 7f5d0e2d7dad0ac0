/* Views, sequences and programs. */
#include "oracle/ddl/draft.h"

#include "sql/expression.h"

static struct definition *define(struct ddl_draft *draft, enum definition_kind kind,
                                 struct name name)
{
    struct definitions *out = draft->setting->definitions;
    draft->statement->kind = kind == DEFINITION_VIEW ? STATEMENT_VIEW : STATEMENT_PROGRAM;
    ora_mention(draft, MENTION_SUBJECT, name);
    if (!out || draft->problem)
        return NULL;
    struct definition *found = NULL;
    for (size_t i = 0; i < out->count; i++) {
        struct definition *item = &out->items[i];
        if (item->kind == kind && strcmp(item->name.db, name.db) == 0 &&
            strcmp(item->name.name, name.name) == 0)
            found = item;
    }
    found = found ? found : ARRAY_PUSH(out->items, out->count);
    *found = (struct definition){kind, name, draft->statement};
    return found;
}

/* Targets read a view's statement as well as its query, so that is rewritten too. */
static void restate_view(struct statement *statement, const struct definition *definition)
{
    const struct view *view = &definition->view;
    struct buf sql = {0};
    buf_str(&sql, "CREATE VIEW ");
    expression_quote_name(definition->name.db, &sql);
    buf_char(&sql, '.');
    expression_quote_name(definition->name.name, &sql);
    for (size_t i = 0; i < view->column_count; i++) {
        buf_str(&sql, i ? ", " : " (");
        expression_quote_name(view->columns[i], &sql);
    }
    buf_printf(&sql, "%s AS %s%s", view->column_count ? ")" : "", view->query,
               view->check_option ? " WITH CHECK OPTION" : "");
    statement->sql = arena_strdup(&statement->arena, buf_text(&sql));
    statement->sql_len = statement->body_len = sql.len;
    statement->context.foreign = false;
    buf_free(&sql);
}

/* The statement's `tree` is the query in Oracle's words. */
static void create_view(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    struct statement *statement = draft->statement;
    struct name name = ora_qualified(draft);
    struct definition *definition = define(draft, DEFINITION_VIEW, name);
    if (!definition)
        return;
    struct view *view = &definition->view;
    while (lexer_accept(lexer, "(|,")) {
        if (!lexer_at(lexer, ora_constraint_words))
            *ARENA_PUSH(draft->arena, view->columns, view->column_count) = ora_name(draft);
        ora_skip_to(draft, NULL);
    }
    lexer_accept(lexer, ")");
    ora_skip_to(draft, "AS");
    ora_expect(draft, "AS");
    const char *query = lexer->token.text;
    do
        ora_skip_to(draft, "WITH CHECK OPTION|WITH READ ONLY");
    while (lexer_accept(lexer, ","));
    definition->problem = draft->problem;
    if (draft->problem)
        return;
    size_t len = lexer->consumed > query ? (size_t)(lexer->consumed - query) : 0;
    view->check_option = lexer_at(lexer, "WITH CHECK") ? "CASCADED" : NULL;
    statement->tree = arena_copy(draft->arena, query, len);
    statement->context.db = name.db;
    struct translation translation = {draft->arena, NULL, draft->catalog, statement};
    view->query = oracle_translate(&translation, query, len);
    definition->problem = translation.problem;
    if (view->query)
        restate_view(statement, definition);
}

static const char *take_whole(struct ddl_draft *draft)
{
    const char *sign = lexer_accept(&draft->lexer, "-") ? "-" : "";
    const char *digits = lexer_value(&draft->lexer, draft->arena, NULL);
    if (!*digits || digits[strspn(digits, "0123456789")])
        ora_fail_here(draft);
    lexer_next(&draft->lexer);
    return arena_printf(draft->arena, "%s%s", sign, digits);
}

static void create_sequence(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    struct name name = ora_qualified(draft);
    struct sequence sequence = {.step = "1"};
    while (lexer->token.kind != TOKEN_END) {
        const char **slot = lexer_accept(lexer, "START WITH")     ? &sequence.next
                            : lexer_accept(lexer, "INCREMENT BY") ? &sequence.step
                            : lexer_accept(lexer, "MINVALUE")     ? &sequence.least
                            : lexer_accept(lexer, "MAXVALUE")     ? &sequence.most
                                                                  : NULL;
        sequence.cycles |= lexer_at(lexer, "CYCLE");
        if (slot)
            *slot = take_whole(draft);
        else
            lexer_next(lexer);
    }
    bool descends = *sequence.step == '-';
    if (!sequence.next)
        sequence.next = descends ? sequence.most : sequence.least;
    if (!sequence.next)
        sequence.next = descends ? "-1" : "1";
    struct definition *definition = define(draft, DEFINITION_SEQUENCE, name);
    if (definition)
        definition->sequence = sequence;
}

static void create_program(struct ddl_draft *draft)
{
    static const char *const words[] = {[DEFINITION_FUNCTION] = "FUNCTION",
                                        [DEFINITION_PROCEDURE] = "PROCEDURE",
                                        [DEFINITION_PACKAGE] = "PACKAGE BODY|PACKAGE",
                                        [DEFINITION_TRIGGER] = "TRIGGER"};
    size_t kind = 0;
    while (kind < COUNT_OF(words) && !(words[kind] && lexer_accept(&draft->lexer, words[kind])))
        kind++;
    struct definition *definition =
        kind < COUNT_OF(words) ? define(draft, (enum definition_kind)kind, ora_qualified(draft))
                               : NULL;
    if (definition)
        definition->problem = "PL/SQL must be carried over by hand";
}

void ora_create_object(struct ddl_draft *draft)
{
    struct lexer *lexer = &draft->lexer;
    while (
        lexer_accept(lexer, "NO FORCE|NOFORCE|FORCE|EDITIONABLE|NONEDITIONABLE|EDITIONING|PUBLIC"))
        continue;
    if (lexer_accept(lexer, "VIEW IF NOT EXISTS|VIEW"))
        create_view(draft);
    else if (lexer_accept(lexer, "SEQUENCE IF NOT EXISTS|SEQUENCE"))
        create_sequence(draft);
    else if (!lexer_at(lexer, "MATERIALIZED VIEW LOG") &&
             lexer_accept(lexer, "MATERIALIZED VIEW|TYPE BODY|TYPE|SYNONYM"))
        ora_leave_out(draft, "object", ora_qualified(draft), NULL,
                      "materialised views, types and synonyms must be made by hand");
    else
        create_program(draft);
}
