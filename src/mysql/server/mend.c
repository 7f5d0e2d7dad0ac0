#include "mysql/server/mend.h"

#include "base/log.h"
#include "mysql/dialect/quote.h"
#include "sql/lexer.h"

/* Stores `rows` in a copy of the column, and appends what they became, as literals. */
static bool read_back(struct conn *conn, struct name table, const char *column, const char *rows,
                      bool as_labels, struct buf *list, struct error *err)
{
    static const char probe[] = OWN_PREFIX "_probe";
    struct result values = {0};
    bool ok =
        conn_run(
            conn, err,
            "CREATE TEMPORARY TABLE %t SELECT %n AS v FROM %t LIMIT 0; INSERT INTO %t VALUES %s",
            table.db, probe, column, table.db, table.name, table.db, probe, rows) &&
        conn_select(conn, &values, err,
                    "SELECT CHARSET(v), HEX(CONCAT(v)), CONVERT(v USING utf8mb4) FROM %t ORDER BY "
                    "CAST(v AS UNSIGNED)",
                    table.db, probe) &&
        conn_run(conn, err, "DROP TEMPORARY TABLE %t", table.db, probe);
    for (size_t i = 0; ok && i < values.row_count; i++) {
        const char *charset = result_text(&values, i, 0), *hex = result_text(&values, i, 1);
        const struct field *text = &result_row(&values, i)[2];
        buf_str(list, i ? "," : "");
        if (!as_labels)
            buf_printf(list, "_%s x'%s'", charset, hex);
        else if (strcmp(charset, "binary") == 0 || !text->bytes)
            buf_printf(list, "x'%s'", hex);
        else
            quote_bytes(list, text->bytes, text->len);
    }
    result_free(&values);
    return ok;
}

static bool is_doubtful(const struct token *token)
{
    return token->text[0] == 'x' || memchr(token->text, '?', token->len);
}

/*
 * Consumes a token, or a list of labels or a default. If those are in doubt, gives where they
 * start, and in `rows` the values that would bring them out.
 */
static const char *find_doubt(const struct conn *conn, struct lexer *lexer, struct buf *rows)
{
    bool is_set = lexer_at(lexer, "SET"), doubtful = false;
    const char *start = NULL;
    rows->len = 0;
    if (lexer_accept(lexer, "ENUM (|SET (")) {
        start = lexer->consumed;
        for (size_t i = 0; lexer->token.kind != TOKEN_END && !lexer_at(lexer, ")"); i++) {
            doubtful |= is_doubtful(&lexer->token);
            buf_printf(rows, "%s(%llu)", i ? "," : "", is_set ? 1ULL << i % 64 : i + 1ULL);
            do
                lexer_next(lexer);
            while (lexer->token.kind != TOKEN_END && !lexer_at(lexer, ")") &&
                   !lexer_accept(lexer, ","));
        }
    } else if (lexer_accept(lexer, "DEFAULT") && lexer->token.kind == TOKEN_STRING) {
        start = lexer->token.text;
        doubtful = (conn->mariadb || conn->version < 80000) && is_doubtful(&lexer->token);
        lexer_next(lexer);
    } else {
        lexer_next(lexer);
    }
    return doubtful ? start : NULL;
}

bool mend_definition(struct conn *conn, struct name table, const struct field *definition,
                     struct buf *out, struct error *err)
{
    const char *copied = definition->bytes, *end = copied + definition->len, *column = NULL;
    struct arena arena = {0};
    struct buf rows = {0};
    struct lexer lexer =
        lexer_over(copied, definition->len, (struct lexer_rules){.mariadb = conn->mariadb});
    bool ok = true, may_doubt = memchr(copied, '?', definition->len) ||
                                memmem(copied, definition->len, "x'", 2);
    while (ok && may_doubt && lexer.token.kind != TOKEN_END) {
        if (lexer.token.kind == TOKEN_NAME &&
            memchr(lexer.consumed, '\n', (size_t)(lexer.token.text - lexer.consumed)))
            column = lexer_value(&lexer, &arena, NULL); /* Each starts a line. */
        const char *start = find_doubt(conn, &lexer, &rows);
        if (!start || !column)
            continue;
        buf_add(out, copied, (size_t)(start - copied));
        ok = read_back(conn, table, column, rows.len ? buf_text(&rows) : "(DEFAULT)", rows.len > 0,
                       out, err);
        copied = ok ? lexer.consumed : start;
        if (!ok && conn_was_refused(err)) {
            log_warn_once("a label or the default of %s.%s.%s has a '?', which is also how the %s "
                          "shows an emoji; to tell them apart the account must be able to CREATE "
                          "TEMPORARY TABLES (%s)",
                          table.db, table.name, column, conn->endpoint->role, err->message);
            ok = true;
        }
    }
    buf_add(out, copied, (size_t)(end - copied));
    arena_free(&arena);
    buf_free(&rows);
    return ok;
}
