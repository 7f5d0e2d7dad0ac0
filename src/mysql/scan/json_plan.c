#include "mysql/scan/json_plan.h"

#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/range.h"

enum {
    SAMPLE_ROWS = 256,      /* A range with fewer is not worth the trouble. */
    LARGEST_SAMPLED = 8192, /* In bytes as stored. One that is larger has its column walked. */
    KEYS_AT_ONCE = 400,
};

static bool suits(const struct conn *conn, const struct table *table)
{
    return conn->platform.flavour == FLAVOUR_MYSQL && conn->version >= JSON_FIRST_TYPED_VERSION &&
           !endpoint_property(conn->endpoint, "json-as-text") &&
           engine_is_transactional(table->engine) && table->identity &&
           range_count_parts(table) == table->identity->part_count;
}

/* Appends nothing if there is no JSON column. */
static void put_sample(struct buf *sql, const struct table *table, const struct key_range *range)
{
    struct buf name = {0};
    for (size_t i = 0; i < table->column_count; i++, name.len = 0) {
        if (table->columns[i].type.kind != TYPE_JSON)
            continue;
        quote_name(&name, (struct name){.name = table->columns[i].name});
        buf_printf(sql, "%sIF(JSON_STORAGE_SIZE(%s)>%d,'',CAST(%s AS BINARY))",
                   sql->len ? "," : "SELECT ", buf_text(&name), LARGEST_SAMPLED, buf_text(&name));
    }
    buf_free(&name);
    if (!sql->len)
        return;
    buf_str(sql, " FROM ");
    quote_name(sql, (struct name){table->db, table->name});
    range_put(sql, table, range);
    buf_printf(sql, " LIMIT %d", SAMPLE_ROWS);
}

/* Gives the number of rows. */
static size_t learn(struct json_plan *plan, struct json_scratch *scratch, const struct table *table,
                    MYSQL_RES *sample)
{
    size_t count = 0;
    for (MYSQL_ROW fields; (fields = mysql_fetch_row(sample)); count++) {
        const unsigned long *lengths = mysql_fetch_lengths(sample);
        for (size_t i = 0, at = 0; i < table->column_count; i++) {
            if (table->columns[i].type.kind != TYPE_JSON)
                continue;
            if (fields[at])
                json_paths_learn(scratch, &plan->paths[i], fields[at], lengths[at]);
            at++;
        }
    }
    return count;
}

static void drop_paths(struct json_plan *plan)
{
    for (size_t i = 0; plan->paths && i < plan->column_count; i++)
        json_paths_free(&plan->paths[i]);
    free(plan->paths);
    plan->paths = NULL;
}

static bool take_sample(struct json_plan *plan, struct conn *conn, struct json_scratch *scratch,
                        const struct table *table, const struct buf *sql, struct error *err)
{
    MYSQL *handle = conn->handle;
    MYSQL_RES *sample =
        mysql_real_query(handle, sql->data, sql->len) == 0 ? mysql_use_result(handle) : NULL;
    if (!sample)
        return conn_fail(conn, err);
    plan->column_count = table->column_count;
    plan->paths = mem_alloc(plan->column_count, sizeof *plan->paths);
    size_t rows = learn(plan, scratch, table, sample);
    bool ok = !mysql_errno(handle) || conn_fail(conn, err), pays = false;
    mysql_free_result(sample);
    for (size_t i = 0; i < table->column_count; i++) {
        struct json_paths *paths = &plan->paths[i];
        paths->gave_up = table->columns[i].type.kind != TYPE_JSON || !json_paths_pay(paths);
        pays |= !paths->gave_up;
    }
    if (!ok || !pays || rows < SAMPLE_ROWS)
        drop_paths(plan);
    return ok;
}

bool json_plan_begin(struct json_plan *plan, struct conn *conn, struct json_scratch *scratch,
                     const struct table *table, const struct key_range *range, struct error *err)
{
    struct buf sql = {0};
    if (range && suits(conn, table))
        put_sample(&sql, table, range);
    bool ok = !sql.len || take_sample(plan, conn, scratch, table, &sql, err);
    buf_free(&sql);
    if (!plan->paths || conn->handle->server_status & SERVER_STATUS_IN_TRANS)
        return ok;
    plan->has_transaction = true;
    return conn_run(conn, err,
                    "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION READ ONLY");
}

static bool write_clauses(struct json_plan *plan, const struct conn *conn,
                          const struct table *table, struct error *err)
{
    struct buf head = {0}, clause = {0};
    bool ok = true;
    for (size_t at = 0; ok && at < plan->key_count; head.len = clause.len = 0) {
        struct bulk rest = {BULK_DELETE, table, plan->keys + at, plan->key_count - at};
        at += dml_put_keys(&clause, &rest, conn->profile.max_statement_bytes / 4);
        buf_le(&head, clause.len, 4);
        ok = spill_add(&plan->clauses, head.data, head.len, clause.data, clause.len, err);
    }
    buf_free(&head);
    buf_free(&clause);
    arena_reset(&plan->arena);
    plan->keys = NULL;
    plan->key_count = 0;
    return ok;
}

bool json_plan_put_off(struct json_plan *plan, const struct conn *conn, const struct table *table,
                       const struct cell *row, struct error *err)
{
    struct cell *key = arena_zalloc(&plan->arena, table->column_count * sizeof *key);
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        key[at] = row[at];
        if (row[at].state == CELL_VALUE && type_holds_bytes(&table->columns[at].type))
            key[at].bytes = arena_copy(&plan->arena, row[at].bytes, row[at].len);
    }
    *ARENA_PUSH(&plan->arena, plan->keys, plan->key_count) = key;
    plan->rows_owed++;
    return plan->key_count < KEYS_AT_ONCE || write_clauses(plan, conn, table, err);
}

bool json_plan_next(struct json_plan *plan, const struct conn *conn, const struct table *table,
                    struct buf *clause, struct error *err)
{
    drop_paths(plan);
    if (plan->key_count && !write_clauses(plan, conn, table, err))
        return false;
    if (plan->next_clause == spill_size(&plan->clauses))
        return true;
    const uint8_t *bytes = spill_read(&plan->clauses, plan->next_clause, 4, err);
    if (!bytes)
        return false;
    struct cursor head = cursor_over(bytes, 4);
    size_t len = cursor_le(&head, 4);
    bytes = spill_read(&plan->clauses, plan->next_clause + 4, len, err);
    plan->next_clause += 4 + len;
    if (bytes)
        buf_add(clause, bytes, len);
    return bytes != NULL;
}

bool json_plan_end(struct json_plan *plan, struct conn *conn, struct error *err)
{
    bool ok = (!plan->has_transaction || conn_run(conn, err, "COMMIT")) &&
              (!plan->rows_owed ||
               error_set(err, ERROR_CORRUPT, "its keys do not find the rows that a scan gave"));
    json_plan_free(plan);
    return ok;
}

void json_plan_free(struct json_plan *plan)
{
    drop_paths(plan);
    arena_free(&plan->arena);
    spill_free(&plan->clauses);
    *plan = (struct json_plan){0};
}
