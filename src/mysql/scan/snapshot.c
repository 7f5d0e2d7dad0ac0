#include "mysql/scan/snapshot.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/dialect/quote.h"
#include "mysql/server/log.h"
#include "mysql/server/visible.h"

#include <mysqld_error.h>
#include <poll.h>

enum {
    LOCKLESS_TRIES = 200
};

static bool timed_out(unsigned timeout_s, struct error *err)
{
    error_format(err, ERROR_BUSY, "the source's tables could not be locked within %u s", timeout_s);
    return error_hint(err, "a long statement or an open transaction is in the way (see SHOW "
                           "PROCESSLIST); let it end, or raise --lock-timeout");
}

/*
 * A waiting lock makes every writer wait behind it, and the server's own time-out does not cover
 * all of that wait. So the statement is killed through `other` when the time is up.
 */
static bool lock_in_time(struct conn *locker, struct conn *other, const char *sql,
                         unsigned timeout_s, struct error *err)
{
    if (mysql_send_query(locker->handle, sql, strlen(sql)))
        return conn_fail(locker, err);
    int64_t deadline_ms = clock_steady_ms() + (int64_t)timeout_s * 1000;
    while (poll(&(struct pollfd){.fd = locker->fd, .events = POLLIN}, 1, 50) <= 0) {
        if (clock_steady_ms() < deadline_ms && !stop_requested())
            continue;
        return conn_run(other, err, "KILL %u", (unsigned)mysql_thread_id(locker->handle)) &&
               stop_check(err) && timed_out(timeout_s, err);
    }
    if (mysql_read_query_result(locker->handle) == 0)
        return true;
    conn_report(locker, err);
    return err->code == ER_LOCK_WAIT_TIMEOUT ? timed_out(timeout_s, err) : false;
}

static bool lock_tables(struct conn *locker, struct conn *other, const struct table_info *tables,
                        size_t count, bool all, unsigned timeout_s, struct error *err)
{
    struct buf sql = {0};
    for (size_t i = 0; i < count; i++) {
        if (!all && tables[i].transactional)
            continue;
        buf_str(&sql, sql.len ? "," : "LOCK TABLES ");
        quote_name(&sql, (struct name){tables[i].table->db, tables[i].table->name});
        buf_str(&sql, " READ");
    }
    /* Only without autocommit does the lock reach into InnoDB, and wait for open transactions. */
    bool ok = !sql.len || (conn_run(locker, err, "SET autocommit=0") &&
                           lock_in_time(locker, other, buf_text(&sql), timeout_s, err));
    buf_free(&sql);
    if (!ok && err->code == ER_NO_SUCH_TABLE)
        err->kind = ERROR_RETRY;
    return ok;
}

static bool lock_out_writers(struct conn *locker, struct conn *other,
                             const struct table_info *tables, size_t count, unsigned timeout_s,
                             struct error *err)
{
    if (lock_in_time(locker, other, "FLUSH LOCAL TABLES WITH READ LOCK", timeout_s, err))
        return true;
    if (err->kind != ERROR_CONFIG)
        return false;
    log_info("the source refuses a global lock; taking table locks instead");
    return lock_tables(locker, other, tables, count, true, timeout_s, err);
}

static bool begin(struct conn *conn, struct place *place, struct error *err)
{
    return conn_run(conn, err,
                    "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY; SAVEPOINT start") &&
           log_find_end(conn, place, err) &&
           (!conn->mariadb || visible_find_snapshot(conn, &place->at, err));
}

/* MariaDB knows where its snapshot is. On MySQL it is known if nothing was logged meanwhile. */
static bool try_without_lock(struct conn *conn, struct place *place, bool *taken, struct error *err)
{
    struct place before = {0};
    bool ok = true;
    for (int tries = 0; ok && !*taken && tries < LOCKLESS_TRIES; tries++) {
        ok = visible_find(conn, &before, err) && begin(conn, place, err);
        *taken = ok && (conn->mariadb || log_pos_reached(&before.at, &place->at));
        ok = ok && (*taken || conn_run(conn, err, "ROLLBACK"));
    }
    place_free(&before);
    if (*taken)
        log_info("took a snapshot, with no lock");
    return ok;
}

static bool take_locked(struct conn *conn, const struct table_info *tables, size_t count,
                        unsigned lock_timeout_s, struct place *place, struct conn **holder,
                        struct error *err)
{
    bool needs_holder = holder != NULL;
    struct conn *locker = conn_open(conn->endpoint, 0, err);
    if (locker && needs_holder)
        *holder = conn_open(conn->endpoint, 0, err);
    bool ok = locker && (!needs_holder || *holder) &&
              conn_run(locker, err, "SET lock_wait_timeout=%u", lock_timeout_s + 1) &&
              lock_out_writers(locker, conn, tables, count, lock_timeout_s, err);
    int64_t locked_ms = clock_steady_ms();

    ok = ok &&
         (!needs_holder || lock_tables(*holder, conn, tables, count, false, lock_timeout_s, err)) &&
         begin(conn, place, err) &&
         conn_run(locker, err, "UNLOCK TABLES"); /* Its success proves that the lock was held. */
    conn_close(locker);
    if (ok)
        log_info("took a snapshot; writers were locked out for %lld ms",
                 (long long)(clock_steady_ms() - locked_ms));
    return ok;
}

bool snapshot_take(struct conn *conn, const struct table_info *tables, size_t count,
                   unsigned lock_timeout_s, struct place *place, struct conn **holder,
                   struct error *err)
{
    bool needs_holder = false, taken = false;
    for (size_t i = 0; i < count; i++)
        needs_holder |= !tables[i].transactional;
    conn->isolation_set = true;
    /* A FLUSH or an ALTER would wait for the holder, and the reader behind it, for ever. */
    return conn_run(
               conn, err,
               "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET lock_wait_timeout=%u",
               lock_timeout_s + 1) &&
           (needs_holder || try_without_lock(conn, place, &taken, err)) &&
           (taken || take_locked(conn, tables, count, lock_timeout_s, place,
                                 needs_holder ? holder : NULL, err)) &&
           (!conn->mariadb || log_find_gtids(conn, place, err));
}

bool snapshot_release_table(struct conn *conn, struct error *err)
{
    return conn_run(conn, err, "ROLLBACK TO SAVEPOINT start");
}
