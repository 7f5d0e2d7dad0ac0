#include "mysql/server/log.h"

#include "mysql/server/visible.h"

#include <mysqld_error.h>
#include <stdio.h>

static bool explain_refusal(const struct conn *conn, struct error *err)
{
    if (err->code == ER_SPECIFIC_ACCESS_DENIED_ERROR)
        return error_hint(err, "GRANT REPLICATION CLIENT ON *.* to this account");
    if (err->code != ER_NO_BINARY_LOGGING)
        return false;
    error_format(err, ERROR_CONFIG, "source %s keeps no binary log", conn->endpoint->display);
    return error_hint(err, "start the server with log_bin, a server_id and binlog_format=ROW");
}

bool log_list_files(struct conn *conn, struct result *files, struct error *err)
{
    return conn_select(conn, files, err, "SHOW BINARY LOGS") || explain_refusal(conn, err);
}

static bool read_gtids(const char *text, struct place *place, struct error *err)
{
    place->has_gtids = true;
    return gtid_set_parse(&place->gtids, text) ||
           error_set(err, ERROR_UNSUPPORTED, "cannot read the server's GTIDs \"%s\"", text);
}

bool log_select_gtids(struct conn *conn, const char *variable, struct place *place,
                      struct error *err)
{
    struct result value = {0};
    bool ok = conn_select(conn, &value, err, "SELECT @@global.%s", variable) &&
              read_gtids(result_text(&value, 0, 0), place, err);
    result_free(&value);
    return ok;
}

bool log_find_end(struct conn *conn, struct place *end, struct error *err)
{
    place_free(end);
    memcpy(end->server, conn->log_owner, sizeof end->server);
    if (conn->mariadb && !log_select_gtids(conn, "gtid_binlog_pos", end, err))
        return false;
    struct result status = {0};
    bool renamed = !conn->mariadb && conn->version >= 80200;
    bool ok = conn_select(conn, &status, err, "SHOW %s STATUS", renamed ? "BINARY LOG" : "MASTER");
    const char *file = result_text(&status, 0, 0);
    if (ok && !log_pos_set_file(&end->at, file, strlen(file))) {
        err->code = ER_NO_BINARY_LOGGING;
        ok = false;
    }
    end->at.offset = result_number(&status, 0, 1);
    ok = ok ? conn->mariadb || !conn->has_gtids || read_gtids(result_text(&status, 0, 4), end, err)
            : explain_refusal(conn, err);
    result_free(&status);
    return ok;
}

bool log_find_gtids(struct conn *conn, struct place *place, struct error *err)
{
    struct result found = {0};
    gtid_set_free(&place->gtids);
    place->has_gtids = false;
    bool ok =
        conn_select(conn, &found, err, "SELECT BINLOG_GTID_POS(%q, %U)", place->at.file,
                    place->at.offset) &&
        (!found.row_count || !found.fields->bytes || read_gtids(found.fields->bytes, place, err));
    result_free(&found);
    return ok;
}

static bool refuse(const struct conn *conn, const struct place *place, const char *why,
                   struct error *err)
{
    struct buf pos = {0};
    place_put_pos(&pos, place);
    error_format(err, ERROR_CONFIG, "source %s cannot carry on from %s: %s",
                 conn->endpoint->display, buf_text(&pos), why);
    buf_free(&pos);
    return error_hint(err, "point the job at the server that it was reading, or at a replica that "
                           "has caught up with it; for a new job, give another --name");
}

static bool has_boundary(struct conn *conn, const struct result *files, const struct log_pos *at,
                         bool *has, struct error *err)
{
    *has = false;
    for (size_t row = 0; row < files->row_count; row++)
        *has |= strcmp(result_text(files, row, 0), at->file) == 0 &&
                at->offset <= result_number(files, row, 1);
    bool ok = !*has ||
              conn_run(conn, err, "SHOW BINLOG EVENTS IN %q FROM %U LIMIT 1", at->file, at->offset);
    *has &= ok;
    return ok || !error_is_passing(err);
}

/*
 * MariaDB has no uuid, and unrelated servers often share a server id. But only the same log has
 * the same GTIDs at the same offset. `place` may be a little behind its offset: see log_find_end.
 */
static bool is_same_mariadb(struct conn *conn, const struct place *place, bool *same,
                            struct error *err)
{
    struct result files = {0};
    struct place there = {.at = place->at};
    struct log_pos oldest = {0};
    bool ok = log_list_files(conn, &files, err) && log_find_gtids(conn, &there, err);
    log_pos_set_file(&oldest, result_text(&files, 0, 0), strlen(result_text(&files, 0, 0)));
    *same = there.has_gtids ? gtid_set_contains(&there.gtids, &place->gtids)
                            : log_pos_reached(&oldest, &place->at);
    /* It gives no GTIDs past an event that is larger than max_allowed_packet. */
    if (ok && !there.has_gtids && !*same)
        ok = has_boundary(conn, &files, &place->at, same, err);
    result_free(&files);
    place_free(&there);
    return ok;
}

bool log_check_place(struct conn *conn, const struct place *place, struct error *err)
{
    static const char another[] = "it is another source than the one that this job was reading";
    bool same = strcmp(place->server, conn->log_owner) == 0;
    if (same && conn->mariadb && place->at.file[0]) {
        if (!is_same_mariadb(conn, place, &same, err))
            return false;
        if (!same)
            return refuse(conn, place, another, err);
    }
    if (!place->has_gtids || !conn->has_gtids || gtid_set_is_empty(&place->gtids))
        return same || (!place->at.file[0] && conn->has_gtids) || refuse(conn, place, another, err);

    struct place end = {0};
    /* A reader can be sent a transaction before it has committed, and so before its GTID shows. */
    bool ok = log_find_end(conn, &end, err) && (gtid_set_contains(&end.gtids, &place->gtids) ||
                                                visible_find_end(conn, &end, true, err));
    if (ok && !gtid_set_contains(&end.gtids, &place->gtids)) {
        bool related =
            same || !place->server[0] || gtid_set_shares_origin(&end.gtids, &place->gtids);
        ok = refuse(conn, place,
                    related ? "it lacks transactions that have already been delivered" : another,
                    err);
    }
    /* MariaDB's numbers alone prove nothing: it must have seen the servers that gave them. */
    if (ok && conn->mariadb && !same) {
        struct result state = {0};
        ok = conn_select(conn, &state, err, "SELECT CONCAT(',', @@global.gtid_binlog_state)");
        for (size_t i = 0; ok && i < place->gtids.domain_count; i++) {
            char origin[32];
            const struct gtid *last = &place->gtids.domains[i];
            snprintf(origin, sizeof origin, ",%u-%u-", last->domain, last->server_id);
            ok = strstr(result_text(&state, 0, 0), origin) || refuse(conn, place, another, err);
        }
        result_free(&state);
    }
    place_free(&end);
    return ok;
}

static double setting(const struct result *variables, const char *name)
{
    return strtod(result_variable(variables, name), NULL);
}

bool log_read_retention(struct conn *conn, struct log_retention *out, struct error *err)
{
    struct result variables = {0}, managed = {0};
    bool ok = conn_select(conn, &variables, err, "SHOW GLOBAL VARIABLES LIKE %q", "%expire_logs%");
    out->seconds = (int64_t)setting(&variables, "binlog_expire_logs_seconds");
    if (!out->seconds)
        out->seconds = (int64_t)(setting(&variables, "expire_logs_days") * 86400);
    if (strcmp(result_variable(&variables, "binlog_expire_logs_auto_purge"), "OFF") == 0)
        out->seconds = 0;
    out->managed = ok && conn_select(conn, &managed, err,
                                     "SELECT value FROM mysql.rds_configuration "
                                     "WHERE name = 'binlog retention hours'");
    if (out->managed)
        out->seconds = (int64_t)result_number(&managed, 0, 0) * 3600;
    result_free(&variables);
    result_free(&managed);
    return ok && (out->managed || conn_was_refused(err));
}
