/* Logged text that does not say what the server did is replaced by text that does. */
#include "mysql/ddl/parse/parser.h"

#include "base/buf.h"

static bool contains(const struct statement *statement, const char *text)
{
    return memmem(statement->sql, statement->sql_len, text, strlen(text)) != NULL;
}

void restate_context(struct statement *statement)
{
    struct statement_context *context = &statement->context;
    /* MySQL rewrites CREATE ... SELECT, and a CREATE TABLE to which it adds a primary key. */
    context->generated |=
        contains(statement, "\n) START TRANSACTION") ||
        contains(statement, " bigint unsigned NOT NULL AUTO_INCREMENT /*!80023 INVISIBLE */,\n");
    if (context->generated)
        context->sql_mode &= ~(uint64_t)SQL_MODE_NO_BACKSLASH_ESCAPES;
}

static void replace_text(struct statement *statement, struct buf *text)
{
    statement->sql = arena_copy(&statement->arena, text->data, text->len);
    statement->sql_len = statement->body_len = text->len;
    buf_free(text);
}

void restate_start_transaction(struct parser *parser)
{
    struct statement *statement = parser->statement;
    size_t start = parser->marker_start, end = parser->marker_end;
    if (end == statement->sql_len) {
        statement->body_len = start;
        return;
    }
    struct buf text = {0};
    buf_add(&text, statement->sql, start);
    buf_add(&text, statement->sql + end, statement->sql_len - end);
    buf_char(&text, '\n');
    size_t body_len = text.len;
    buf_add(&text, statement->sql + start, end - start);
    replace_text(statement, &text);
    statement->body_len = body_len;
    for (size_t i = 0; i < statement->mention_count; i++) {
        struct mention *mention = &statement->mentions[i];
        if (mention->start >= end) {
            mention->start -= end - start;
            mention->end -= end - start;
        }
    }
}

void restate_as_drop(struct parser *parser)
{
    struct statement *statement = parser->statement;
    struct mention *subject = &statement->mentions[0];
    struct buf text = {0};
    buf_str(&text, "DROP TABLE IF EXISTS ");
    size_t start = text.len;
    buf_add(&text, statement->sql + subject->start, subject->end - subject->start);
    subject->start = start;
    subject->end = text.len;
    statement->mention_count = 1;
    replace_text(statement, &text);
    *parser->tree = (struct tree){parser->tree->names, 1, .conditional = true};
}
