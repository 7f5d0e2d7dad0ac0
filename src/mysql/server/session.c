#include "mysql/server/session.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/server/background.h"
#include "mysql/server/defer.h"
#include "mysql/server/describe.h"
#include "mysql/server/infile.h"

#include <mysqld_error.h>
#include <poll.h>
#include <stdio.h>
#include <xxhash.h>

static bool session_execute(void *conn, const struct buf *sql, struct outcome *outcomes,
                            size_t count, struct error *err)
{
    return infile_execute(conn, sql, outcomes, count, err);
}

static bool is_missing(const struct error *err)
{
    return err->code == ER_NO_SUCH_TABLE || err->code == ER_BAD_DB_ERROR;
}

static bool session_query(void *conn, const struct buf *sql, struct result *out, struct error *err)
{
    return conn_query(conn, sql->data, sql->len, out, err) || is_missing(err);
}

static bool session_run_ddl(void *conn, const struct buf *sql, struct error *err)
{
    bool ok = conn_execute(conn, sql->data, sql->len, NULL, 0, err);
    struct error unheard;
    return conn_reset(conn, ok ? err : &unheard) && ok;
}

static bool session_is_name_taken(const struct error *err)
{
    return err->code == ER_TABLE_EXISTS_ERROR || err->code == ER_SP_ALREADY_EXISTS ||
           err->code == ER_TRG_ALREADY_EXISTS || err->code == ER_EVENT_ALREADY_EXISTS;
}

/* An expression of the table may complain about its operands, as it did on the source. */
static bool is_from_expression(const struct table *table, uint64_t code, const char *message)
{
    for (size_t i = 0; i < table->column_count; i++) {
        char *quoted = mem_printf("'%s' at row", table->columns[i].name);
        bool named = strstr(message, quoted) != NULL;
        free(quoted);
        if (named)
            return table->columns[i].generated != GENERATED_NO;
    }
    if (strstr(message, "old value solidified")) /* OceanBase keeps the mode that it was made in. */
        return table_has_expressions(table);
    return table_has_expressions(table) && !strstr(message, " at row") &&
           (code == ER_TRUNCATED_WRONG_VALUE || code == ER_DIVISION_BY_ZERO ||
            code == ER_WRONG_VALUE_FOR_TYPE || code == ER_DATETIME_FUNCTION_OVERFLOW);
}

/* A minimal image omits a column that the source, not being strict, gave its type's own zero. */
static bool is_omitted_by_source(const struct table *table, uint64_t code, const char *message)
{
    bool named = false;
    for (size_t i = 0; code == ER_NO_DEFAULT_FOR_FIELD && !named && i < table->column_count; i++) {
        char *quoted = mem_printf("'%s'", table->columns[i].name);
        named = strstr(message, quoted) != NULL;
        free(quoted);
    }
    return named;
}

static bool session_check_warnings(void *conn, const struct table *table, unsigned expected,
                                   struct error *err)
{
    struct result warnings = {0};
    unsigned count = mysql_warning_count(((struct conn *)conn)->handle);
    bool ok = conn_select(conn, &warnings, err, "SHOW WARNINGS");
    if (ok && warnings.row_count < count && count != expected) {
        error_format(err, ERROR_CONFIG,
                     "the target may have stored another value, and does not show its warnings");
        ok = error_hint(err, "run SET GLOBAL max_error_count = 1024 there");
    }
    for (size_t row = 0; ok && row < warnings.row_count; row++) {
        uint64_t code = result_number(&warnings, row, 1);
        const char *message = result_text(&warnings, row, 2);
        if (is_from_expression(table, code, message) ||
            is_omitted_by_source(table, code, message) || code == ER_BINLOG_UNSAFE_STATEMENT)
            continue;
        if (code == WARN_DATA_TRUNCATED && expected) /* An ENUM's empty error value. */
            expected--;
        else
            ok = error_set(err, ERROR_DRIFT, "the target would store another value: %s", message);
    }
    result_free(&warnings);
    return ok;
}

enum {
    LOCK_NAME_BYTES = 48 /* The name of a lock has at most 64 characters. */
};

static void name_lock(char lock[LOCK_NAME_BYTES], const char *name)
{
    snprintf(lock, LOCK_NAME_BYTES, "dbweir-%016llx",
             (unsigned long long)XXH3_64bits(name, strlen(name)));
}

static bool session_unfence(void *conn, const char *name, struct error *err)
{
    char lock[LOCK_NAME_BYTES];
    name_lock(lock, name);
    if (((struct conn *)conn)->platform.flavour == FLAVOUR_OCEANBASE)
        return conn_run(conn, err, "SELECT RELEASE_LOCK(CONCAT(%q, '-', CONNECTION_ID()))", lock);
    return conn_run(conn, err, "DO RELEASE_LOCK(%q)", lock);
}

/* Looks for other connections that hold the lock of their own number, and may end them. */
static bool find_holders(struct conn *conn, const char *lock, bool ends, bool *found,
                         struct error *err)
{
    struct result sessions = {0}, self = {0};
    bool ok = conn_select(conn, &self, err, "SELECT CONNECTION_ID()") &&
              conn_select(conn, &sessions, err, "SHOW PROCESSLIST");
    *found = false;
    for (size_t row = 0; ok && row < sessions.row_count; row++) {
        unsigned id = (unsigned)result_number(&sessions, row, 0);
        struct result holder = {0};
        ok = id == result_number(&self, 0, 0) ||
             conn_select(conn, &holder, err, "SELECT IS_USED_LOCK(CONCAT(%q, '-%u'))", lock, id);
        if (ok && holder.row_count && result_number(&holder, 0, 0) == id) {
            *found = true;
            ok = !ends || background_awaits_session(id, result_text(&sessions, row, 7)) ||
                 conn_run(conn, err, "KILL %u", id) || err->code == ER_NO_SUCH_THREAD;
        }
        result_free(&holder);
    }
    result_free(&self);
    result_free(&sessions);
    return ok;
}

/* OceanBase may keep a lock long after its connection has gone, so each takes one of its own. */
static bool fence_by_number(struct conn *conn, const char *lock, struct error *err)
{
    bool ok = conn_run(conn, err, "SELECT GET_LOCK(CONCAT(%q, '-', CONNECTION_ID()), 0)", lock);
    for (bool found = true; ok && found;)
        ok = stop_check(err) && find_holders(conn, lock, true, &found, err) &&
             (!found || conn_run(conn, err, "SELECT SLEEP(0.1)"));
    return ok;
}

/* Locks on gaps would make the workers deadlock; a target that logs statements insists on them. */
static bool session_fence(void *conn, const char *name, struct error *err)
{
    char lock[LOCK_NAME_BYTES];
    name_lock(lock, name);
    struct conn *self = conn;
    const char *isolate = self->isolation_set || self->logs_statements
                              ? ""
                              : "; SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED";
    self->isolation_set = true;
    if (self->platform.flavour == FLAVOUR_OCEANBASE)
        return conn_run(conn, err, "SELECT 1%s", isolate) && fence_by_number(conn, lock, err);
    for (unsigned wait_s = 0, round = 0;; wait_s = 1, round++) {
        struct result state = {0};
        bool ok = stop_check(err) &&
                  conn_select(conn, &state, err, "SELECT GET_LOCK(%q, %u), IS_USED_LOCK(%q)%s",
                              lock, wait_s, lock, isolate);
        bool held = result_number(&state, 0, 0) == 1;
        unsigned holder = (unsigned)result_number(&state, 0, 1);
        result_free(&state);
        if (!ok || held)
            return ok;
        if (holder && !conn_run(conn, err, "KILL %u", holder) && err->code != ER_NO_SUCH_THREAD)
            return error_wrap(err, "end connection %u, which ran this job before", holder);
        if (round == 3)
            log_info("waiting for the target to roll back the work of connection %u", holder);
    }
}

static bool session_is_fenced(void *conn, const char *name, bool *is_held, struct error *err)
{
    char lock[LOCK_NAME_BYTES];
    name_lock(lock, name);
    if (((struct conn *)conn)->platform.flavour == FLAVOUR_OCEANBASE)
        return find_holders(conn, lock, false, is_held, err);
    struct result holder = {0};
    bool ok = conn_select(conn, &holder, err, "SELECT IS_USED_LOCK(%q)", lock);
    *is_held = result_number(&holder, 0, 0) != 0;
    result_free(&holder);
    return ok;
}

/* The library has one timeout for a connection's whole life, so the wait for the reply is ours. */
static bool ask_in_time(struct conn *conn, const char *sql, unsigned timeout_s, bool *answer,
                        struct error *err)
{
    MYSQL *handle = conn->handle;
    if (mysql_send_query(handle, sql, strlen(sql)))
        return conn_fail(conn, err);
    if (!poll(&(struct pollfd){conn->fd, POLLIN}, 1, (int)timeout_s * 1000)) {
        conn_abort(conn);
        return error_set(err, ERROR_TRANSIENT, "%s %s does not answer", conn->endpoint->role,
                         conn->endpoint->display);
    }
    if (mysql_read_query_result(handle))
        return conn_fail(conn, err);
    if (!answer)
        return true;
    MYSQL_RES *rows = mysql_store_result(handle);
    MYSQL_ROW row = rows ? mysql_fetch_row(rows) : NULL;
    *answer = row && row[0] && *row[0] == '1';
    mysql_free_result(rows);
    return rows || conn_fail(conn, err);
}

/* Of two that try at once, at least one sees the other, and gives way. */
static bool lease_by_number(struct conn *conn, const char *name, const char *lock, bool *is_held,
                            struct error *err)
{
    bool found;
    if (!conn_run(conn, err, "SELECT GET_LOCK(CONCAT(%q, '-', CONNECTION_ID()), 0)", lock) ||
        !find_holders(conn, lock, false, &found, err))
        return false;
    *is_held = !found;
    return !found || session_unfence(conn, name, err);
}

static bool session_lease(void *self, const char *name, unsigned term_s, bool *is_held,
                          struct error *err)
{
    struct conn *conn = self;
    char lock[LOCK_NAME_BYTES], sql[LOCK_NAME_BYTES + 32];
    snprintf(sql, sizeof sql, "SET wait_timeout = %u", term_s);
    if (!ask_in_time(conn, sql, term_s, NULL, err))
        return false;
    if (*is_held)
        return true;
    name_lock(lock, name);
    if (conn->platform.flavour == FLAVOUR_OCEANBASE)
        return lease_by_number(conn, name, lock, is_held, err);
    snprintf(sql, sizeof sql, "SELECT GET_LOCK('%s', 0)", lock);
    return ask_in_time(conn, sql, term_s, is_held, err);
}

static bool session_fingerprint(void *conn, struct name name, bool with_rows, struct buf *out,
                                struct error *err)
{
    if (!background_await_table(conn, name, err))
        return false;
    struct result shown = {0}, sum = {0};
    bool ok = conn_select(conn, &shown, err, "SHOW CREATE TABLE %t", name.db, name.name) ||
              is_missing(err);
    if (ok && with_rows && shown.row_count)
        ok = conn_select(conn, &sum, err, "CHECKSUM TABLE %t", name.db, name.name);
    /* The counter is left out: a restart of the server can change it. */
    const char *text = result_text(&shown, 0, 1), *counter = describe_find_counter(text);
    buf_add(out, text, counter ? (size_t)(counter - text) : strlen(text));
    buf_printf(out, "%s;%s;", counter ? counter + 1 + strcspn(counter + 1, " ") : "",
               result_text(&sum, 0, 1));
    result_free(&shown);
    result_free(&sum);
    return ok;
}

const struct session_ops session_writes = {
    .execute = session_execute,
    .query = session_query,
    .run_ddl = session_run_ddl,
    .is_name_taken = session_is_name_taken,
    .check_warnings = session_check_warnings,
    .fence = session_fence,
    .unfence = session_unfence,
    .is_fenced = session_is_fenced,
    .lease = session_lease,
    .defer_indexes = defer_indexes,
    .fingerprint = session_fingerprint,
};
