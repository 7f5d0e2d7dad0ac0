#include "mysql/dialect/client.h"

#include "base/escape.h"
#include "base/log.h"
#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/rewrite.h"

/*
 * The client reads a script by rules of its own: it splits at semicolons, drops carriage returns,
 * and takes a backslash for one of its commands, even in some comments.
 */
static bool client_may_alter(const char *sql, size_t len)
{
    return strcspn(sql, ";\\\r") < len;
}

bool client_alters_names(const char *sql, size_t len)
{
    return memchr(sql, '\r', len) || memmem(sql, len, "\\`", 2) || memmem(sql, len, "\\\n", 2);
}

void client_put_prepared(struct buf *out, const char *sql, size_t len)
{
    buf_str(out, "-- ");
    log_put_printable(out, sql, len);
    buf_str(out, "\nSET @dbweir_ddl=x'");
    buf_end(out, escape_hex(buf_reserve(out, len * 2 + ESCAPE_SLACK), sql, len));
    buf_str(out, "';\nPREPARE dbweir_ddl FROM @dbweir_ddl;\nEXECUTE dbweir_ddl");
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

    bool names_database = statement->mention_count && statement->mentions->role == MENTION_DATABASE;
    if (statement->kind == STATEMENT_ALTER_DATABASE && !names_database && statement->context.db) {
        struct mention implied = {MENTION_DATABASE, .db = statement->context.db};
        buf_str(out, "USE ");
        quote_name(out, renamer->rename(renamer->context, &implied));
        buf_str(out, ";\n");
    }
    if (client_may_alter(sql, len)) {
        client_put_prepared(out, sql, len);
        buf_str(out, ";\n");
    } else {
        buf_add(out, sql, len);
        buf_str(out, strstr(sql, "--") || strchr(sql, '#') ? "\n;\n" : ";\n");
    }
    buf_free(&text);
}
