#include "mysql/ddl/script.h"

#include "sql/lexer.h"

static size_t line_of(const char *script, const char *at)
{
    size_t line = 1;
    for (; script < at; script++)
        line += *script == '\n';
    return line;
}

static bool defines_tables(const struct lexer *lexer)
{
    return lexer_at(lexer, "CREATE TABLE|CREATE OR REPLACE TABLE|CREATE DATABASE|CREATE SCHEMA|"
                           "CREATE INDEX|CREATE UNIQUE INDEX|ALTER TABLE|RENAME TABLE");
}

bool script_define(const char *script, const struct statement_context *context,
                   struct catalog *catalog, struct error *err)
{
    script += strncmp(script, "\xef\xbb\xbf", 3) == 0 ? 3 : 0;
    struct arena arena = {0};
    struct statement_context own = *context;
    own.db = own.db ? own.db : SCRIPT_ANY_DATABASE;
    struct lexer lexer =
        lexer_over(script, strlen(script), lexer_rules_for(0, own.mariadb, own.version));
    bool ok = true;
    for (; ok && lexer.token.kind != TOKEN_END; lexer_next(&lexer)) {
        const char *start = lexer.token.text;
        bool wanted = defines_tables(&lexer) && !lexer.in_versioned_comment;
        if (lexer_accept(&lexer, "USE"))
            own.db = lexer_value(&lexer, &arena, NULL);
        while (lexer.token.kind != TOKEN_END && !lexer_at(&lexer, ";"))
            lexer_next(&lexer);
        if (!wanted)
            continue;
        const char *end = lexer.token.kind == TOKEN_END ? lexer.end : lexer.token.text;
        struct statement *statement = statement_new(start, (size_t)(end - start), &own);
        ok = (ddl_parse(statement, err) && ddl_apply(statement, catalog, err)) ||
             error_wrap(err, "--define, line %zu", line_of(script, start));
        statement_free(statement);
    }
    arena_free(&arena);
    ok = ok && (catalog->tables.count ||
                error_set(err, ERROR_USAGE, "--define: the file has no CREATE TABLE"));
    if (!ok)
        err->kind = ERROR_USAGE;
    return ok;
}
