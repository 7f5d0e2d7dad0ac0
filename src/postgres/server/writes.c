#include "postgres/server/writes.h"

#include "base/clock.h"
#include "base/log.h"
#include "postgres/server/link.h"

#include <poll.h>
#include <stdio.h>
#include <xxhash.h>

static bool execute(void *link, const struct buf *sql, struct outcome *outcomes, size_t count,
                    struct error *err)
{
    return link_execute(link, sql->data, sql->len, outcomes, count, err);
}

static bool query(void *self, const struct buf *sql, struct result *out, struct error *err)
{
    struct link *link = self;
    char *text = mem_strndup(sql->data, sql->len);
    bool ok = link_select(link, out, err, text, NULL);
    free(text);
    /* Inside a transaction, any error has ended it. */
    return ok ||
           (link_failed_with(err, "42P01") && PQtransactionStatus(link->handle) == PQTRANS_IDLE);
}

static bool run_ddl(void *link, const struct buf *sql, struct error *err)
{
    return execute(link, sql, NULL, 0, err);
}

/* By a relation, a function, or any other object. */
static bool is_name_taken(const struct error *err)
{
    return link_failed_with(err, "42P07") || link_failed_with(err, "42723") ||
           link_failed_with(err, "42710");
}

static void split_name(const char *name, char halves[2][16])
{
    uint64_t hash = XXH3_64bits(name, strlen(name));
    for (size_t i = 0; i < 2; i++)
        snprintf(halves[i], sizeof halves[i], "%u", (unsigned)(hash >> 32 * i) & INT32_MAX);
}

static bool unfence(void *link, const char *name, struct error *err)
{
    char halves[2][16];
    split_name(name, halves);
    struct result answer = {0};
    bool ok = link_select(link, &answer, err, "SELECT pg_advisory_unlock($1::int, $2::int)",
                          (const char *[]){halves[0], halves[1], NULL});
    arena_free(&answer.arena);
    return ok;
}

#define HOLDERS                                                                                    \
    " FROM pg_locks WHERE locktype = 'advisory' AND classid = $1::int AND objid = $2::int AND "    \
    "objsubid = 2 "                                                                                \
    "AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"

static bool is_fenced(void *link, const char *name, bool *is_held, struct error *err)
{
    char halves[2][16];
    split_name(name, halves);
    struct result holders = {0};
    bool ok = link_select(link, &holders, err, "SELECT pid" HOLDERS,
                          (const char *[]){halves[0], halves[1], NULL});
    *is_held = holders.row_count > 0;
    arena_free(&holders.arena);
    return ok;
}

static bool fence(void *link, const char *name, struct error *err)
{
    enum {
        POLL_MS = 20,
        PATIENT_ROUNDS = 150,
    };
    static const char take[] = "SELECT pg_try_advisory_lock($1::int, $2::int)";
    static const char end_holder[] = "SELECT pg_terminate_backend(pid)" HOLDERS;
    char halves[2][16];
    split_name(name, halves);
    const char *const key[] = {halves[0], halves[1], NULL};
    for (unsigned round = 0;; round++) {
        struct result answer = {0};
        bool ok = stop_check(err) && link_select(link, &answer, err, take, key);
        bool held = ok && *answer.fields->bytes == 't';
        ok = ok && (held || link_select(link, &answer, err, end_holder, key) ||
                    error_wrap(err, "end the connection that ran this job before"));
        arena_free(&answer.arena);
        if (!ok || held)
            return ok;
        if (round == PATIENT_ROUNDS)
            log_info("waiting for the target to end the connection that ran this job before");
        clock_sleep_ms(POLL_MS);
    }
}

/* Only from version 14 can a server end a session that is idle outside a transaction. */
static bool lease(void *self, const char *name, unsigned term_s, bool *is_held, struct error *err)
{
    struct link *link = self;
    char halves[2][16];
    split_name(name, halves);
    struct buf sql = {0};
    if (PQtransactionStatus(link->handle) == PQTRANS_IDLE)
        buf_printf(&sql, "SET idle_in_transaction_session_timeout = %u000; BEGIN; ", term_s);
    if (!*is_held)
        buf_printf(&sql, "SELECT pg_try_advisory_lock(%s, %s); ", halves[0], halves[1]);
    buf_str(&sql, "COMMIT AND CHAIN /* dbweir's lease */");
    bool ok = PQsendQuery(link->handle, buf_text(&sql)) || link_fail(link, NULL, err);
    buf_free(&sql);
    while (ok) {
        if (!PQisBusy(link->handle)) {
            PGresult *result = PQgetResult(link->handle);
            if (!result)
                break;
            if (PQresultStatus(result) == PGRES_TUPLES_OK)
                *is_held = *PQgetvalue(result, 0, 0) == 't';
            else if (PQresultStatus(result) != PGRES_COMMAND_OK)
                ok = link_fail(link, result, err);
            PQclear(result);
        } else if (!poll(&(struct pollfd){link->fd, POLLIN}, 1, (int)term_s * 1000)) {
            ok = error_set(err, ERROR_TRANSIENT, "%s %s does not answer", link->endpoint->role,
                           link->endpoint->display);
        } else {
            ok = PQconsumeInput(link->handle) || link_fail(link, NULL, err);
        }
    }
    return ok;
}

const struct session_ops writes_to_postgres = {
    .execute = execute,
    .query = query,
    .run_ddl = run_ddl,
    .is_name_taken = is_name_taken,
    .fence = fence,
    .unfence = unfence,
    .is_fenced = is_fenced,
    .lease = lease,
};
