/* Reading a statement's text by the rules of the session that ran it. */
#pragma once

#include "model/statement.h"
#include "sql/lexer.h"

static inline struct lexer_rules statement_rules(const struct statement_context *context)
{
    return lexer_rules_for(context->sql_mode, context->mariadb, context->version);
}

static inline struct lexer statement_lexer(const struct statement *statement)
{
    return lexer_over(statement->sql, statement->sql_len, statement_rules(&statement->context));
}

/* The same, up to `body_len`. */
static inline struct lexer statement_body_lexer(const struct statement *statement)
{
    return lexer_over(statement->sql, statement->body_len, statement_rules(&statement->context));
}

/* Whether one of the phrases, which are written as for lexer_at, stands anywhere in it. */
static inline bool statement_says(const struct statement *statement, const char *phrases)
{
    struct lexer lexer = statement_lexer(statement);
    while (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, phrases))
        lexer_next(&lexer);
    return lexer.token.kind != TOKEN_END;
}
