#include "mysql/server/background.h"

#include "base/clock.h"
#include "base/log.h"
#include "sql/lexer.h"

enum {
    OCEANBASE_NOT_ALLOWED_NOW = 4179,
    INDEX_NAME_FIELD = 2,
    INDEX_STATE_FIELD = 11,
    PAUSE_MS = 100,
};

/*
 * The server's list of its tasks needs privileges that a job lacks, but an empty ALTER tells too.
 * That would commit a transaction, so inside one the real statement is left to find out.
 */
static bool note_rebuild(struct conn *conn, struct name name, struct buf *work, struct error *err)
{
    if (conn->handle->server_status & SERVER_STATUS_IN_TRANS ||
        conn_run(conn, err, "ALTER TABLE %t", name.db, name.name))
        return true;
    if (err->code == OCEANBASE_NOT_ALLOWED_NOW)
        buf_str(work, "; it is being rebuilt");
    return conn_was_refused(err);
}

static bool note_indexes(struct conn *conn, struct name name, struct buf *work, struct error *err)
{
    struct result parts = {0};
    bool ok = conn_select(conn, &parts, err, "SHOW INDEX FROM %t", name.db, name.name) ||
              conn_was_refused(err);
    for (size_t row = 0; !work->len && row < parts.row_count; row++) {
        const char *state = result_text(&parts, row, INDEX_STATE_FIELD);
        if (strcmp(state, "unavailable") == 0 || strcmp(state, "index_error") == 0)
            buf_printf(work, "; its index %s is in the state %s",
                       result_text(&parts, row, INDEX_NAME_FIELD), state);
    }
    result_free(&parts);
    return ok;
}

bool background_await_table(struct conn *conn, struct name name, struct error *err)
{
    if (conn->platform.flavour != FLAVOUR_OCEANBASE)
        return true;
    struct buf work = {0};
    bool ok = true;
    for (bool told = false;; told = true, work.len = 0) {
        ok = stop_check(err) && note_indexes(conn, name, &work, err) &&
             (work.len || note_rebuild(conn, name, &work, err));
        if (!ok || !work.len)
            break;
        if (!told)
            log_info("waiting for the target to finish or undo a change to %s.%s%s", name.db,
                     name.name, buf_text(&work));
        clock_sleep_ms(PAUSE_MS);
    }
    buf_free(&work);
    return ok;
}

/* Ended between the commit of its DDL and the reloading of the schema, it can hang the server. */
bool background_awaits_session(unsigned id, const char *sql)
{
    struct lexer lexer = lexer_over(sql, strlen(sql), (struct lexer_rules){.version = UINT32_MAX});
    if (!lexer_at(&lexer, "CREATE|ALTER|DROP|RENAME|TRUNCATE"))
        return false;
    log_warn_once("waiting for connection %u, which ran this job before, to finish its DDL", id);
    return true;
}
