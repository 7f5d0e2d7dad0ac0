#include "oracle/ddl/run.h"

#include "oracle/value/types.h"

static const char *line_end(const char *at, const char *end)
{
    const char *newline = memchr(at, '\n', (size_t)(end - at));
    return newline ? newline : end;
}

static bool starts_line(const struct lexer *lexer)
{
    return memchr(lexer->consumed, '\n', (size_t)(lexer->token.text - lexer->consumed)) != NULL;
}

static bool is_lone_slash(const struct lexer *lexer)
{
    if (!lexer_at(lexer, "/") || !starts_line(lexer))
        return false;
    const char *at = lexer->token.text + 1, *end = line_end(at, lexer->end);
    while (at < end && (uint8_t)*at <= ' ')
        at++;
    return at == end;
}

/* Its semicolons are its own. */
static bool is_program(struct lexer lexer)
{
    if (lexer_accept(&lexer, "CREATE OR REPLACE|CREATE"))
        lexer_accept(&lexer, "EDITIONABLE|NONEDITIONABLE");
    return lexer_at(&lexer, "PROCEDURE|FUNCTION|PACKAGE|TRIGGER|TYPE|BEGIN|DECLARE");
}

/* DBMS_METADATA ends its statements with nothing, unless it is asked to. */
static bool starts_another(const struct lexer *lexer)
{
    return lexer_at(lexer, "CREATE|ALTER TABLE|COMMENT ON") && starts_line(lexer);
}

bool oracle_script_next(struct ddl_script *script, const char **sql, size_t *len)
{
    struct lexer lexer = oracle_lexer(script->at, (size_t)(script->end - script->at));
    while (lexer_at(&lexer, ";|/|@|SET|PROMPT|REM|REMARK|SPOOL|WHENEVER|CONNECT|CONN|EXIT|QUIT|"
                            "DEFINE|SHOW|EXEC|EXECUTE")) {
        const char *rest =
            lexer_at(&lexer, ";") ? lexer.token.text + 1 : line_end(lexer.token.text, script->end);
        lexer = oracle_lexer(rest, (size_t)(script->end - rest));
    }
    if (lexer.token.kind == TOKEN_END)
        return false;
    *sql = lexer.token.text;
    bool has_semicolons = is_program(lexer), is_grant = lexer_at(&lexer, "GRANT|REVOKE|AUDIT");
    do
        lexer_next(&lexer);
    while (lexer.token.kind != TOKEN_END && !is_lone_slash(&lexer) &&
           (has_semicolons || !lexer_at(&lexer, ";")) && (is_grant || !starts_another(&lexer)));
    *len = (size_t)(lexer.consumed - *sql);
    script->at = lexer.token.text;
    return true;
}
