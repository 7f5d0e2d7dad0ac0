#include "mysql/dialect/client.h"

#include "base/log.h"
#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/rewrite.h"
#include "mysql/dialect/sql_mode.h"
#include "sql/lexer.h"

/*
 * The client reads a script by rules of its own: it splits at semicolons, drops carriage returns,
 * and takes a backslash for one of its commands, even in some comments.
 */
static bool client_may_alter(const char *sql, size_t len)
{
    return strcspn(sql, ";\\\r") < len;
}

/* Whether it would misread the statement even though all its texts are in quotes. */
static bool client_alters_names(const char *sql, size_t len)
{
    return memchr(sql, '\r', len) || memmem(sql, len, "\\`", 2) || memmem(sql, len, "\\\n", 2);
}

/* The statement in a form that it cannot misread, less the last semicolon. */
static void client_put_prepared(struct buf *out, const char *sql, size_t len)
{
    buf_str(out, "-- ");
    log_put_printable(out, sql, len);
    buf_str(out, "\nSET @dbweir_ddl=");
    quote_hex(out, sql, len);
    buf_str(out, ";\nPREPARE dbweir_ddl FROM @dbweir_ddl;\nEXECUTE dbweir_ddl");
}

void client_put_change(struct buf *out, const struct table *table, const struct change *change,
                       struct outcome *expected)
{
    size_t start = out->len;
    dml_put_change(out, table, change, expected ? expected : &(struct outcome){0});
    size_t len = out->len - start;
    if (expected || !client_alters_names(out->data + start, len))
        return;
    char *sql = mem_strndup(out->data + start, len);
    out->len = start;
    client_put_prepared(out, sql, len);
    free(sql);
}

void client_put_ddl(struct buf *out, const struct statement *statement,
                    const struct renamer *renamer)
{
    struct buf text = {0};
    rewrite_put_ddl(NULL, &text, statement, renamer);
    const char *sql = strchr(buf_text(&text), '\n') + 1; /* The settings take one line. */
    size_t settings_len = (size_t)(sql - text.data), len = text.len - settings_len;
    buf_add(out, text.data, settings_len);

    if (client_may_alter(sql, len)) {
        client_put_prepared(out, sql, len);
        buf_str(out, ";\n");
    } else {
        buf_add(out, sql, len);
        buf_str(out, strstr(sql, "--") || strchr(sql, '#') ? "\n;\n" : ";\n");
    }
    buf_free(&text);
}

/* No string has a carriage return at the end of a line, as a routine cannot be prepared. */
static void put_keeping_returns(struct buf *out, const char *sql, struct lexer_rules rules)
{
    for (struct lexer lexer = lexer_over(sql, strlen(sql), rules); lexer.token.kind != TOKEN_END;
         lexer_next(&lexer)) {
        const struct token *token = &lexer.token;
        for (size_t i = 1; token->kind == TOKEN_STRING && i < token->len; i++) {
            const char *at = token->text + i;
            i += *at == '\\' && !rules.no_backslash_escapes;
            if (strncmp(token->text + i, "\r\n", 2) != 0)
                continue;
            buf_add(out, sql, (size_t)(at - sql));
            if (rules.no_backslash_escapes) /* Strings that follow each other are joined. */
                buf_printf(out, "\r%c %c", *token->text, *token->text);
            else
                buf_str(out, "\\r");
            sql = token->text + i + 1;
        }
    }
    buf_str(out, sql);
}

void client_put_step(struct buf *out, const struct ddl_step *step)
{
    size_t len = strlen(step->sql);
    struct lexer_rules rules = lexer_rules_for(sql_mode_find(step->settings), false, UINT32_MAX);
    struct lexer lexer = lexer_over(step->sql, len, rules);
    if (client_alters_names(step->sql, len) &&
        lexer_at(&lexer, "CREATE DATABASE|CREATE TABLE|ALTER TABLE|CREATE ALGORITHM")) {
        client_put_prepared(out, step->sql, len);
        buf_str(out, ";\n");
        return;
    }
    if (!strchr(step->sql, ';')) {
        const char *last_line = strrchr(step->sql, '\n') ? strrchr(step->sql, '\n') : step->sql;
        put_keeping_returns(out, step->sql, rules);
        buf_str(out, strstr(last_line, "--") || strchr(last_line, '#') ? "\n;\n" : ";\n");
        return;
    }
    struct buf delimiter = {0};
    for (buf_str(&delimiter, "//"); strstr(step->sql, buf_text(&delimiter));)
        buf_char(&delimiter, '/');
    buf_printf(out, "DELIMITER %s\n", delimiter.data);
    put_keeping_returns(out, step->sql, rules);
    buf_printf(out, "\n%s\nDELIMITER ;\n", delimiter.data);
    buf_free(&delimiter);
}
