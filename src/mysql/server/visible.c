#include "mysql/server/visible.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/server/log.h"

#include <stdio.h>

enum {
    BRIEF_WAIT_MS = 100,
    LONG_WAIT_MS = 30000,
    PATIENCE_MS = 3000,
    POLL_MS = 1,
};

static bool pause_briefly(struct error *err)
{
    clock_sleep_ms(POLL_MS);
    return stop_check(err);
}

/* `owned` reads as UUID:7#41:9#44,UUID:2#45, with the owning thread after each #. */
static bool shares_an_owner(const char *owned, const char *still)
{
    for (const char *mark = owned; (mark = strchr(mark, '#')); mark++) {
        const char *start = mark;
        while (start > owned && *start != ':')
            start--;
        size_t len = (size_t)(mark - start) + 1 + strspn(mark + 1, "0123456789");
        if (memmem(still, strlen(still), start, len))
            return true;
    }
    return false;
}

/* A transaction owns its GTID from before it is logged until it is committed. */
static bool await_owners(struct conn *conn, struct place *place, int64_t deadline_ms,
                         struct error *err)
{
    struct result owned = {0}, now = {0};
    int64_t began_ms = clock_steady_ms();
    bool ok = conn_select(conn, &owned, err, "SELECT @@global.gtid_owned");
    for (bool waits = ok && *result_text(&owned, 0, 0); waits; result_free(&now)) {
        ok = conn_select(conn, &now, err, "SELECT @@global.gtid_owned");
        waits = ok && shares_an_owner(result_text(&owned, 0, 0), result_text(&now, 0, 0)) &&
                clock_steady_ms() < deadline_ms && (ok = pause_briefly(err));
        if (waits && clock_steady_ms() - began_ms > PATIENCE_MS)
            log_warn_once("waiting for the source to commit or give up %.200s, where each number "
                          "after a # is a connection",
                          result_text(&owned, 0, 0));
    }
    result_free(&owned);
    return ok && log_select_gtids(conn, "gtid_executed", place, err);
}

static bool count_uncommitted(struct conn *conn, uint64_t *count, struct error *err)
{
    struct result status = {0};
    bool ok = conn_select(conn, &status, err, "SHOW GLOBAL STATUS LIKE %q",
                          "Ongoing_anonymous_transaction_count");
    *count = result_number(&status, 0, 1);
    result_free(&status);
    return ok;
}

/* Counts transactions that were logged after `at`; a new file means that all before committed. */
static bool count_later(struct conn *conn, const struct log_pos *at, uint64_t wanted,
                        uint64_t *count, struct error *err)
{
    enum {
        EVENTS_EACH = 64
    };
    struct result events = {0}, ordered = {0};
    bool ok = conn_select(conn, &ordered, err, "SELECT @@global.binlog_order_commits") &&
              conn_select(conn, &events, err, "SHOW BINLOG EVENTS IN %q FROM %U LIMIT %u", at->file,
                          at->offset, (unsigned)size_min(wanted, 1000) * 2 * EVENTS_EACH);
    *count = 0;
    for (size_t row = 0; row < events.row_count; row++) {
        const char *kind = result_text(&events, row, 2);
        if (strcmp(kind, "Rotate") == 0)
            *count = UINT64_MAX;
        else if (strcmp(kind, "Anonymous_Gtid") == 0 && result_number(&ordered, 0, 0))
            ++*count;
    }
    result_free(&events);
    result_free(&ordered);
    return ok;
}

/*
 * Without GTIDs the server only counts those that are logged and not committed. They commit in the
 * log's order, so none is before `at` once at least as many have been logged after it.
 */
static bool await_anonymous(struct conn *conn, const struct log_pos *at, struct error *err)
{
    for (uint64_t later = 0, uncommitted;;) {
        if (!count_uncommitted(conn, &uncommitted, err))
            return false;
        if (uncommitted <= later)
            return true;
        if (!pause_briefly(err) || !count_later(conn, at, uncommitted, &later, err))
            return false;
    }
}

bool visible_find_snapshot(struct conn *conn, struct log_pos *at, struct error *err)
{
    struct result status = {0};
    bool ok = conn_select(conn, &status, err, "SHOW STATUS LIKE %q", "binlog_snapshot_%");
    const char *file = result_lookup(&status, "binlog_snapshot_file");
    const char *offset = result_lookup(&status, "binlog_snapshot_position");
    if (ok && file && offset && log_pos_set_file(at, file, strlen(file)))
        at->offset = strtoull(offset, NULL, 10);
    result_free(&status);
    return ok;
}

static bool await_mariadb(struct conn *conn, const struct log_pos *at, struct error *err)
{
    for (;;) {
        struct log_pos seen = *at;
        if (!conn_run(conn, err,
                      "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; "
                      "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY") ||
            !visible_find_snapshot(conn, &seen, err) || !conn_run(conn, err, "COMMIT"))
            return false;
        if (log_pos_reached(&seen, at))
            return true;
        if (!pause_briefly(err))
            return false;
    }
}

bool visible_find(struct conn *conn, struct place *place, struct error *err)
{
    return log_find_end(conn, place, err) &&
           (conn->platform.flavour == FLAVOUR_OCEANBASE || /* It logs only what has committed. */
            (conn->mariadb     ? await_mariadb(conn, &place->at, err)
             : conn->has_gtids ? await_owners(conn, place, INT64_MAX, err)
                               : await_anonymous(conn, &place->at, err)));
}

bool visible_find_end(struct conn *conn, struct place *place, bool is_patient, struct error *err)
{
    return log_find_end(conn, place, err) &&
           (conn->mariadb || !conn->has_gtids || conn->platform.flavour != FLAVOUR_MYSQL ||
            await_owners(conn, place,
                         clock_steady_ms() + (is_patient ? LONG_WAIT_MS : BRIEF_WAIT_MS), err));
}
