#include "mysql/scan/scan.h"

#include "model/value.h"
#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/range.h"
#include "mysql/dialect/search.h"
#include "mysql/scan/json_plan.h"
#include "mysql/scan/snapshot.h"
#include "mysql/server/flashback.h"
#include "mysql/server/log.h"
#include "mysql/server/visible.h"

#include <mysqld_error.h>

struct scan {
    struct conn *conn;
    const struct table *table;
    MYSQL_RES *rows;
    struct json_scratch json;
    struct json_plan plan;
    bool in_snapshot;
    struct conn *holder; /* Locks the tables that a snapshot cannot hold still. */
};

static void scan_free(struct scan *scan)
{
    if (scan->rows) /* Or the library would first read the rest of the table. */
        conn_abort(scan->conn);
    mysql_free_result(scan->rows);
    conn_close(scan->holder);
    json_scratch_free(&scan->json);
    json_plan_free(&scan->plan);
    free(scan);
}

static struct scan *scan_of(struct conn *conn)
{
    if (!conn->scan) {
        conn->scan = mem_alloc(1, sizeof *conn->scan);
        conn->scan->conn = conn;
        conn->scan->json.whole_doubles_bare = conn->version < 80004;
        conn->free_scan = scan_free;
    }
    return conn->scan;
}

static char *scan_visible(void *conn, struct error *err)
{
    struct place place = {0};
    return place_take(&place, visible_find(conn, &place, err));
}

static char *scan_snapshot(void *conn, const struct table_info *tables, size_t count,
                           unsigned lock_timeout_s, struct error *err)
{
    struct scan *scan = scan_of(conn);
    struct place place = {0};
    /* Nothing ties its binlog to a read, but the log is never ahead. See check/source.c. */
    if (scan->conn->platform.flavour == FLAVOUR_OCEANBASE)
        return place_take(&place, log_find_end(conn, &place, err) &&
                                      flashback_pin(conn, &(int64_t){0}, err));
    scan->in_snapshot =
        snapshot_take(conn, tables, count, lock_timeout_s, &place, &scan->holder, err);
    return place_take(&place, scan->in_snapshot);
}

/* A document is followed by what tells the types inside it. */
static void put_column(const struct conn *conn, struct buf *sql, const struct column *column,
                       const struct json_paths *paths)
{
    range_put_exact(sql, column);
    if (column->type.kind != TYPE_JSON)
        return;
    struct buf name = {0};
    quote_name(&name, (struct name){.name = column->name});
    buf_char(sql, ',');
    if (endpoint_property(conn->endpoint, "json-as-text"))
        buf_str(sql, "NULL");
    else if (paths)
        json_paths_put_query(paths, buf_text(&name), sql);
    else
        json_put_type_query(buf_text(&name), conn->version, sql);
    buf_free(&name);
}

static void put_select(const struct conn *conn, struct buf *sql, const struct table *table)
{
    buf_str(sql, "SELECT ");
    for (size_t i = 0; i < table->column_count; i++) {
        buf_str(sql, i ? "," : "");
        put_column(conn, sql, &table->columns[i], json_plan_paths(&conn->scan->plan, i));
    }
    buf_str(sql, " FROM ");
    quote_name(sql, (struct name){table->db, table->name});
}

static bool give_up(struct scan *scan, struct error *err)
{
    json_plan_end(&scan->plan, scan->conn, &(struct error){0}); /* The connection may be reused. */
    bool altered = err->code == ER_TABLE_DEF_CHANGED || err->code == ER_NO_SUCH_TABLE ||
                   err->code == ER_BAD_FIELD_ERROR || err->code == ER_BAD_DB_ERROR;
    if (altered && (scan->in_snapshot || scan->conn->as_of_scn))
        err->kind = ERROR_RETRY;
    return error_wrap(err, "read %s.%s", scan->table->db, scan->table->name);
}

static bool fail(struct scan *scan, struct error *err)
{
    conn_report(scan->conn, err);
    return give_up(scan, err);
}

static bool start_rows(struct scan *scan, const struct buf *sql, struct error *err)
{
    MYSQL *handle = scan->conn->handle;
    if (mysql_real_query(handle, sql->data, sql->len) == 0)
        scan->rows = mysql_use_result(handle);
    return scan->rows || fail(scan, err);
}

/* A server's default may be to read what is not committed, to lock what is read, or to wait for a
 * locked table for a year without a word. */
static bool isolate(struct conn *conn, struct error *err)
{
    bool was_set = conn->isolation_set;
    conn->isolation_set = true;
    return was_set ||
           conn_run(
               conn, err,
               "SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ; SET lock_wait_timeout=10");
}

static bool open_rows(struct conn *conn, const struct table *table, const struct key_range *range,
                      const struct row_search *search, struct error *err)
{
    struct scan *scan = scan_of(conn);
    scan->table = table;
    if (!isolate(conn, err))
        return false;
    if (engine_is_transactional(table->engine) && !table->sequence) {
        conn_close(scan->holder);
        scan->holder = NULL;
    }
    if (!json_plan_begin(&scan->plan, conn, &scan->json, table, range, err))
        return give_up(scan, err);
    struct buf sql = {0};
    put_select(conn, &sql, table);
    if (search)
        search_put(&sql, search);
    else if (conn->as_of_scn && !range)
        buf_printf(&sql, " AS OF SNAPSHOT %llu", (unsigned long long)conn->as_of_scn);
    else
        range_put(&sql, table, range);
    bool ok = start_rows(scan, &sql, err);
    buf_free(&sql);
    return ok;
}

static bool scan_open(void *conn, const struct table *table, const struct key_range *range,
                      struct error *err)
{
    return open_rows(conn, table, range, NULL, err);
}

static bool scan_open_search(void *conn, const struct row_search *search, struct error *err)
{
    /* That cache would give 'A' the answer that it found for 'a'. */
    return (!((struct conn *)conn)->mariadb ||
            conn_run(conn, err, "SET optimizer_switch='subquery_cache=off'")) &&
           open_rows(conn, search->table, NULL, search, err);
}

/* ZEROFILL pads what SELECT prints. */
static size_t count_padding(const char *text, size_t len)
{
    size_t count = 0;
    while (count + 1 < len && text[count] == '0' && text[count + 1] != '.')
        count++;
    return count;
}

static bool read_row(struct scan *scan, MYSQL_ROW fields, const unsigned long *lengths,
                     struct batch *out, struct error *err)
{
    const struct table *table = scan->table;
    struct cell *cells = arena_alloc(&out->arena, table->column_count * sizeof *cells);
    bool is_settled = true;
    for (size_t i = 0, at = 0; i < table->column_count; i++) {
        const struct type *type = &table->columns[i].type;
        const char *text = fields[at];
        size_t len = lengths[at];
        at += type->kind == TYPE_JSON ? 2 : 1;
        bool ok = true;
        if (!text) {
            cells[i] = (struct cell){.state = CELL_NULL};
        } else if (type->kind == TYPE_JSON && json_plan_paths(&scan->plan, i)) {
            is_settled &= json_paths_read(&scan->json, json_plan_paths(&scan->plan, i), text, len,
                                          fields[at - 1], lengths[at - 1], &out->arena, &cells[i]);
        } else if (type->kind == TYPE_JSON) {
            ok = json_from_text(&scan->json, text, len, fields[at - 1], lengths[at - 1],
                                &out->arena, &cells[i], err);
        } else if (type_holds_bytes(type)) {
            size_t padding = type->kind == TYPE_DECIMAL ? count_padding(text, len) : 0;
            len -= padding;
            cells[i] = (struct cell){.bytes = arena_copy(&out->arena, text + padding, len),
                                     .len = (uint32_t)len};
        } else if (!value_parse_scalar(type, text, len, &cells[i])) {
            ok = error_set(err, scan->in_snapshot ? ERROR_RETRY : ERROR_DRIFT,
                           "\"%.*s\" does not fit the type that the column had",
                           (int)size_min(len, 80), text);
        }
        if (!ok)
            return error_wrap(err, "read %s.%s.%s", table->db, table->name, table->columns[i].name);
    }
    if (!is_settled)
        return json_plan_put_off(&scan->plan, scan->conn, table, cells, err);
    struct change *change = batch_add(out, CHANGE_READ, NULL);
    change->table = table;
    change->after = cells;
    return true;
}

/* Leaves no `rows` unless some that were put off come next. */
static bool finish_statement(struct scan *scan, struct error *err)
{
    bool ok = !mysql_errno(scan->conn->handle) || conn_fail(scan->conn, err);
    if (scan->plan.next_clause)
        scan->plan.rows_owed -= mysql_num_rows(scan->rows);
    mysql_free_result(scan->rows);
    scan->rows = NULL;
    struct buf clause = {0}, sql = {0};
    ok = (ok && json_plan_next(&scan->plan, scan->conn, scan->table, &clause, err)) ||
         give_up(scan, err);
    if (ok && clause.len) {
        put_select(scan->conn, &sql, scan->table);
        buf_add(&sql, clause.data, clause.len);
        ok = start_rows(scan, &sql, err);
    }
    buf_free(&clause);
    buf_free(&sql);
    return ok;
}

static bool finish_table(struct scan *scan, struct batch *out, struct error *err)
{
    if (!json_plan_end(&scan->plan, scan->conn, err))
        return give_up(scan, err);
    batch_add(out, CHANGE_COPIED, NULL)->table = scan->table;
    if (!scan->in_snapshot)
        return true;
    if (scan->holder && !conn_run(scan->holder, err, "DO 0")) /* A lost one has held nothing. */
        return false;
    return snapshot_release_table(scan->conn, err);
}

static bool scan_read(void *conn, struct batch *out, struct error *err)
{
    struct scan *scan = scan_of(conn);
    while (scan->rows && batch_bytes(out) < BATCH_BYTES) {
        MYSQL_ROW fields = mysql_fetch_row(scan->rows);
        if (!(fields ? read_row(scan, fields, mysql_fetch_lengths(scan->rows), out, err)
                     : finish_statement(scan, err)))
            return false;
        if (scan->plan.rows_owed && !out->change_count) /* Rows put off must not fill it. */
            arena_reset(&out->arena);
    }
    batch_hold(out, scan->table);
    return scan->rows || finish_table(scan, out, err);
}

static void scan_interrupt(void *conn)
{
    conn_abort(conn);
}

static bool scan_has_rows(void *conn, struct name name, bool *has_rows, struct error *err)
{
    struct result rows = {0};
    bool ok = conn_select(conn, &rows, err, "SELECT 1 FROM %t LIMIT 1", name.db, name.name);
    *has_rows = rows.row_count > 0;
    result_free(&rows);
    return ok;
}

static bool select_rows(struct scan *scan, const struct buf *sql, struct batch *out,
                        struct error *err)
{
    MYSQL *handle = scan->conn->handle;
    MYSQL_RES *found =
        mysql_real_query(handle, sql->data, sql->len) == 0 ? mysql_store_result(handle) : NULL;
    bool ok = found || fail(scan, err);
    for (MYSQL_ROW fields; ok && (fields = mysql_fetch_row(found));)
        ok = read_row(scan, fields, mysql_fetch_lengths(found), out, err);
    mysql_free_result(found);
    return ok;
}

static bool scan_look_up(void *handle, const struct table *table, const struct cell *const *rows,
                         size_t count, bool locks, struct batch *out, struct error *err)
{
    struct conn *conn = handle;
    struct scan *scan = scan_of(conn);
    scan->table = table;
    struct buf sql = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < count; sql.len = 0) {
        put_select(conn, &sql, table);
        at += dml_put_keys(&sql, &(struct bulk){BULK_DELETE, table, rows + at, count - at},
                           conn->profile.max_statement_bytes / 4);
        buf_str(&sql, locks ? " FOR UPDATE" : "");
        ok = select_rows(scan, &sql, out, err);
    }
    buf_free(&sql);
    return ok;
}

/* Asks for the key alone: the server would otherwise fetch every long value that it passes. */
static bool scan_bound_within(void *handle, const struct table *table,
                              const struct key_range *range, uint64_t rows, struct batch *out,
                              struct error *err)
{
    struct conn *conn = handle;
    struct scan *scan = scan_of(conn);
    struct table key = {
        .db = table->db, .name = table->name, .column_count = range_count_parts(table)};
    if (!key.column_count)
        return true;
    key.columns = arena_alloc(&out->arena, key.column_count * sizeof *key.columns);
    for (size_t i = 0; i < key.column_count; i++)
        key.columns[i] = table->columns[table->identity->parts[i].column];
    struct buf sql = {0};
    put_select(conn, &sql, &key);
    range_put_step(&sql, table, range, rows);
    size_t before = out->change_count;
    scan->table = &key;
    bool ok = isolate(conn, err) && select_rows(scan, &sql, out, err);
    scan->table = table;
    buf_free(&sql);
    if (!ok || out->change_count == before)
        return ok;
    struct change *found = &out->changes[before];
    struct cell *cells = arena_alloc(&out->arena, table->column_count * sizeof *cells);
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = (struct cell){.state = CELL_ABSENT};
    for (size_t i = 0; i < key.column_count; i++)
        cells[table->identity->parts[i].column] = found->after[i];
    found->table = table;
    found->after = cells;
    return true;
}

static bool scan_bound(void *conn, const struct table *table, const struct cell *after,
                       uint64_t rows, struct batch *out, struct error *err)
{
    return scan_bound_within(conn, table, &(struct key_range){after}, rows, out, err);
}

/* A document's text does not tell the types inside it, so MySQL's JSON is never hashed. */
static bool scan_digest(void *handle, const struct table *table, const struct key_range *range,
                        struct buf *out, struct error *err)
{
    struct conn *conn = handle;
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].type.kind == TYPE_JSON || table->columns[i].type.kind == TYPE_VECTOR)
            return true;
    }
    struct buf sql = {0};
    struct result sums = {0};
    range_put_digest(&sql, table);
    range_put(&sql, table, range);
    buf_str(&sql, " LIMIT 18446744073709551615) hashed"); /* Or each use of h would hash again. */
    bool ok = isolate(conn, err) && conn_query(conn, sql.data, sql.len, &sums, err);
    if (ok && result_number(&sums, 0, 0) == result_number(&sums, 0, 3))
        buf_printf(out, "%s %s %s", result_text(&sums, 0, 0), result_text(&sums, 0, 1),
                   result_text(&sums, 0, 2));
    result_free(&sums);
    buf_free(&sql);
    return ok;
}

enum {
    FEW_RUNNING = 2 /* This question itself, and the event scheduler. */
};

static bool scan_load(void *conn, unsigned *running, struct error *err)
{
    struct result status = {0};
    bool ok = conn_select(conn, &status, err, "SHOW GLOBAL STATUS LIKE 'Threads_running'");
    *running = (unsigned)result_number(&status, 0, 1);
    result_free(&status);
    /* A reader of the log counts as running for ever, so many jobs would wait for each other. */
    struct result readers = {0};
    if (ok && *running > FEW_RUNNING &&
        conn_select(conn, &readers, &(struct error){0},
                    "SELECT COUNT(*) FROM information_schema.PROCESSLIST WHERE COMMAND LIKE %q",
                    "Binlog Dump%"))
        *running -= (unsigned)size_min(*running, result_number(&readers, 0, 0));
    result_free(&readers);
    return ok;
}

const struct scan_ops scan_tables = {
    .visible = scan_visible,
    .bound = scan_bound,
    .digest = scan_digest,
    .bound_within = scan_bound_within,
    .load = scan_load,
    .snapshot = scan_snapshot,
    .open = scan_open,
    .open_search = scan_open_search,
    .read = scan_read,
    .interrupt = scan_interrupt,
    .has_rows = scan_has_rows,
    .look_up = scan_look_up,
};
