/*
 * Transactions that have written before the fence. read_only refuses the COMMIT of most, but not of
 * one that is prepared, nor of one whose account is exempt. So none may be left when the end of the
 * log is read.
 */
#include "base/clock.h"
#include "mysql/fence/fence.h"
#include "mysql/server/conn.h"

#include <inttypes.h>
#include <mysqld_error.h>
#include <stdio.h>

enum {
    STALE_MS = 110, /* The server makes its list afresh only if nobody has read it for 100 ms. */
    MOST_READS = 30,
    XA_GRACE_MS = 300,
};

enum {
    TRX_ID,
    TRX_CONNECTION,
    TRX_MAY_COMMIT,
    TRX_STARTED_S,
    TRX_IS_THIS,
};

/* The list is new if it has the statement that reads it. `*now_s` is by the list's own clock. */
static bool list_transactions(struct conn *conn, struct result *out, uint64_t *now_s,
                              struct error *err)
{
    for (int round = 0; round < MOST_READS; round++) {
        char token[32];
        snprintf(token, sizeof token, "at %" PRId64, clock_wall_us());
        result_free(out);
        bool ok = conn_run(conn, err, "START TRANSACTION WITH CONSISTENT SNAPSHOT") &&
                  conn_select(conn, out, err,
                              "SELECT trx_id, trx_mysql_thread_id, trx_rows_modified > 0 AND "
                              "trx_state <> 'ROLLING BACK', UNIX_TIMESTAMP(trx_started), "
                              "LOCATE(%q, trx_query) > 0 FROM information_schema.innodb_trx",
                              token);
        if (!conn_run(conn, ok ? err : &(struct error){0}, "COMMIT") || !ok)
            return false;
        for (size_t row = 0; row < out->row_count; row++) {
            *now_s = result_number(out, row, TRX_STARTED_S);
            if (result_number(out, row, TRX_IS_THIS))
                return true;
        }
        if (!clock_sleep_ms(STALE_MS))
            return stop_check(err);
    }
    error_format(err, ERROR_BUSY, "the source's list of open transactions is never up to date");
    return error_hint(err, "stop what reads information_schema.innodb_trx ten times a second");
}

static bool is_denied(const struct error *err)
{
    return err->code == ER_SPECIFIC_ACCESS_DENIED_ERROR;
}

/* A working XA transaction is prepared only for a moment. */
static bool check_prepared(struct conn *conn, struct findings *out, struct error *err)
{
    enum {
        XID = 3
    };
    struct result first = {0}, second = {0};
    bool ok = conn_select(conn, &first, err, "XA RECOVER") &&
              (!first.row_count || ((clock_sleep_ms(XA_GRACE_MS) || stop_check(err)) &&
                                    conn_select(conn, &second, err, "XA RECOVER")));
    for (size_t i = 0; i < first.row_count * second.row_count; i++) {
        const struct field *xid = &result_row(&first, i / second.row_count)[XID],
                           *again = &result_row(&second, i % second.row_count)[XID];
        if (xid->len != again->len || memcmp(xid->bytes, again->bytes, xid->len) != 0)
            continue;
        findings_add(out, "open-transaction", FINDING_ERROR, "source",
                     "the XA transaction %s is prepared, and could commit past the fence",
                     xid->bytes);
        findings_fix(out, "have its manager commit it or roll it back");
    }
    result_free(&first);
    result_free(&second);
    return ok || conn_was_refused(err); /* It is in the list of transactions too. */
}

bool fence_check_writers(void *self, const struct fence_scope *scope, struct findings *out,
                         struct error *err)
{
    struct conn *conn = self;
    if (conn->platform.flavour == FLAVOUR_OCEANBASE)
        return true;
    struct result open = {0};
    uint64_t now_s = 0;
    bool ok = check_prepared(conn, out, err) && list_transactions(conn, &open, &now_s, err);
    for (size_t row = 0; ok && row < open.row_count; row++) {
        uint64_t started_s = result_number(&open, row, TRX_STARTED_S);
        if (!result_number(&open, row, TRX_MAY_COMMIT) || started_s + scope->limit_s >= now_s ||
            !result_number(&open, row, TRX_CONNECTION))
            continue;
        findings_add(out, "open-transaction", FINDING_ERROR, "source",
                     "connection %s has been in a transaction that writes for %" PRIu64
                     " s, whose work the fence would roll back",
                     result_text(&open, row, TRX_CONNECTION), now_s - started_s);
        findings_fix(out, "wait for it to end, or end it with KILL %s",
                     result_text(&open, row, TRX_CONNECTION));
    }
    if (!ok && is_denied(err)) {
        ok = true;
        findings_add(out, "open-transaction", FINDING_WARNING, "source",
                     "the account may not see open transactions, so the fence must end them");
        findings_fix(out, "name one that has PROCESS with --source-admin");
    }
    result_free(&open);
    return ok;
}

/* Most clients roll back by themselves when a statement is refused, so they get one round. */
bool fence_await_writers(void *self, bool ends, struct error *err)
{
    struct conn *conn = self;
    struct result open = {0};
    struct map awaited = {0};
    uint64_t now_s;
    bool ok = true, waits = conn->platform.flavour != FLAVOUR_OCEANBASE;
    for (unsigned round = 0; ok && waits; round++) {
        ok = list_transactions(conn, &open, &now_s, err);
        waits = false;
        for (size_t row = 0; ok && row < open.row_count; row++) {
            const char *id = result_text(&open, row, TRX_ID);
            unsigned connection = (unsigned)result_number(&open, row, TRX_CONNECTION);
            if (!result_number(&open, row, TRX_MAY_COMMIT) ||
                (round && !map_get(&awaited, id, strlen(id))))
                continue;
            *map_slot(&awaited, id, strlen(id)) = conn;
            waits = true;
            if (ends && round && connection)
                ok = conn_run(conn, err, "KILL %u", connection) || conn_was_refused(err);
        }
        ok = ok && (!waits || clock_sleep_ms(STALE_MS) || stop_check(err));
    }
    map_free(&awaited);
    result_free(&open);
    return ok || (!ends && is_denied(err));
}
