/*
 * A sink: keeps a copy of each table in a SQLite file, as "db.table", exactly once.
 *
 *     dbweir migrate mysql://app@db/shop 'plugin:./sqlite_sink.so?file=shop.db'
 *
 * It makes a table when it sees its first row. It follows no schema change: DDL other than CREATE
 * stops the job, unless ?ddl=skip is given. Nor does it perform the cascades of foreign keys.
 */
#include <dbweir/plugin.h>

#include <inttypes.h>
#include <sqlite3.h>
#include <stdlib.h>

/* The statements for one version of a table. */
struct plan {
    uint64_t version;
    sqlite3_stmt *insert, *remove;
    struct plan *next;
};

struct copy {
    sqlite3 *db;
    const char *job;
    bool skips_ddl;
    struct plan *plans;
};

static bool fail(const struct copy *self, dbweir_error *err)
{
    bool is_busy = sqlite3_errcode(self->db) == SQLITE_BUSY;
    return dbweir_fail(err, is_busy ? DBWEIR_ERROR_TRANSIENT : DBWEIR_ERROR_FAILED, "%s",
                       sqlite3_errmsg(self->db));
}

static bool execute(const struct copy *self, const char *sql, dbweir_error *err)
{
    return sqlite3_exec(self->db, sql, NULL, NULL, NULL) == SQLITE_OK || fail(self, err);
}

static bool begin(const struct copy *self, dbweir_error *err)
{
    return !sqlite3_get_autocommit(self->db) || execute(self, "BEGIN IMMEDIATE", err);
}

static bool prepare(const struct copy *self, const char *sql, sqlite3_stmt **statement,
                    dbweir_error *err)
{
    return sqlite3_prepare_v2(self->db, sql, -1, statement, NULL) == SQLITE_OK || fail(self, err);
}

static bool run(const struct copy *self, sqlite3_stmt *statement, dbweir_error *err)
{
    bool ok = sqlite3_step(statement) == SQLITE_DONE || fail(self, err);
    sqlite3_reset(statement);
    return ok;
}

static void copy_close(void *handle)
{
    struct copy *self = handle;
    for (struct plan *plan; (plan = self->plans); free(plan)) {
        self->plans = plan->next;
        sqlite3_finalize(plan->insert);
        sqlite3_finalize(plan->remove);
    }
    sqlite3_close(self->db);
    free(self);
}

static void *copy_open(const dbweir_setup *setup, dbweir_error *err)
{
    const char *path = dbweir_option_of(setup, "file"), *ddl = dbweir_option_of(setup, "ddl");
    struct copy *self = path ? calloc(1, sizeof *self) : NULL;
    if (!self) {
        dbweir_fail(err, DBWEIR_ERROR_USAGE, "it needs ?file=PATH");
        return NULL;
    }
    self->job = setup->job;
    self->skips_ddl = ddl && strcmp(ddl, "skip") == 0;
    if ((sqlite3_open(path, &self->db) == SQLITE_OK || fail(self, err)) &&
        sqlite3_busy_timeout(self->db, 5000) == SQLITE_OK &&
        execute(self,
                "PRAGMA journal_mode = WAL; CREATE TABLE IF NOT EXISTS _dbweir_progress"
                " (job TEXT, key TEXT, value BLOB, PRIMARY KEY (job, key))",
                err))
        return self;
    copy_close(self);
    return NULL;
}

static bool copy_load(void *handle, dbweir_recall *recall, void *context, dbweir_error *err)
{
    struct copy *self = handle;
    sqlite3_stmt *query;
    if (!prepare(self, "SELECT key, value FROM _dbweir_progress WHERE job = ?", &query, err))
        return false;
    sqlite3_bind_text(query, 1, self->job, -1, SQLITE_STATIC);
    int step;
    while ((step = sqlite3_step(query)) == SQLITE_ROW) {
        dbweir_record record = {(const char *)sqlite3_column_text(query, 0),
                                sqlite3_column_blob(query, 1)};
        record.len = (size_t)sqlite3_column_bytes(query, 1);
        recall(context, &record);
    }
    bool ok = step == SQLITE_DONE || fail(self, err);
    sqlite3_finalize(query);
    return ok;
}

static bool has_key(const dbweir_table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].key)
            return true;
    }
    return false;
}

/* Appends `format` for each column, or each of the key. Its %w doubles any quote in the name. */
static void put_columns(sqlite3_str *sql, const dbweir_table *table, bool only_key,
                        const char *format, const char *separator)
{
    const char *before = "";
    for (size_t i = 0; i < table->column_count; i++) {
        if (only_key && !table->columns[i].key)
            continue;
        sqlite3_str_appendall(sql, before);
        sqlite3_str_appendf(sql, format, table->columns[i].name, (int)i + 1);
        before = separator;
    }
}

/* Columns have no type, so that SQLite converts nothing. Parameter N is column N. */
static bool make_plan(struct copy *self, const dbweir_table *table, struct plan *plan,
                      dbweir_error *err)
{
    char *name = sqlite3_mprintf("\"%w.%w\"", table->db, table->name);
    sqlite3_str *create = sqlite3_str_new(self->db), *insert = sqlite3_str_new(self->db),
                *remove = sqlite3_str_new(self->db);
    sqlite3_str_appendf(create, "CREATE TABLE IF NOT EXISTS %s (", name);
    put_columns(create, table, false, "\"%w\"", ", ");
    sqlite3_str_appendall(create, has_key(table) ? ", UNIQUE (" : "");
    put_columns(create, table, true, "\"%w\"", ", ");
    sqlite3_str_appendall(create, has_key(table) ? "))" : ")");
    sqlite3_str_appendf(insert, "REPLACE INTO %s (", name);
    put_columns(insert, table, false, "\"%w\"", ", ");
    sqlite3_str_appendall(insert, ") VALUES (");
    put_columns(insert, table, false, "?", ", ");
    sqlite3_str_appendall(insert, ")");
    sqlite3_str_appendf(remove, "DELETE FROM %s WHERE _rowid_ = (SELECT _rowid_ FROM %s WHERE ",
                        name, name);
    put_columns(remove, table, has_key(table), "\"%w\" IS ?%d", " AND ");
    sqlite3_str_appendall(remove, " LIMIT 1)");
    char *sql[] = {sqlite3_str_finish(create), sqlite3_str_finish(insert),
                   sqlite3_str_finish(remove), name};
    bool ok = execute(self, sql[0], err) && prepare(self, sql[1], &plan->insert, err) &&
              prepare(self, sql[2], &plan->remove, err);
    for (size_t i = 0; i < sizeof sql / sizeof *sql; i++)
        sqlite3_free(sql[i]);
    return ok;
}

static struct plan *find_plan(struct copy *self, const dbweir_table *table, dbweir_error *err)
{
    struct plan *plan = self->plans;
    while (plan && plan->version != table->version)
        plan = plan->next;
    if (plan || !(plan = calloc(1, sizeof *plan)))
        return plan;
    *plan = (struct plan){.version = table->version, .next = self->plans};
    self->plans = plan;
    return make_plan(self, table, plan, err) ? plan : NULL;
}

static int bind_value(sqlite3_stmt *statement, int place, const dbweir_value *value)
{
    char digits[24];
    switch (value->kind) {
    case DBWEIR_NULL:
        return sqlite3_bind_null(statement, place);
    case DBWEIR_UINT: /* SQLite's integers are signed. */
        if (value->u <= INT64_MAX)
            return sqlite3_bind_int64(statement, place, value->i);
        snprintf(digits, sizeof digits, "%" PRIu64, value->u);
        return sqlite3_bind_text(statement, place, digits, -1, SQLITE_TRANSIENT);
    case DBWEIR_INT:
        return sqlite3_bind_int64(statement, place, value->i);
    case DBWEIR_DOUBLE:
        return sqlite3_bind_double(statement, place, value->d);
    case DBWEIR_TEXT:
        return sqlite3_bind_text(statement, place, value->data, (int)value->len, SQLITE_STATIC);
    case DBWEIR_BYTES:
        return sqlite3_bind_blob(statement, place, value->data, (int)value->len, SQLITE_STATIC);
    default:
        return SQLITE_MISMATCH;
    }
}

static bool run_with(const struct copy *self, sqlite3_stmt *statement, const dbweir_table *table,
                     const dbweir_value *row, dbweir_error *err)
{
    for (int i = 0; i < sqlite3_bind_parameter_count(statement); i++) {
        if (bind_value(statement, i + 1, &row[i]) != SQLITE_OK)
            return dbweir_fail(err, DBWEIR_ERROR_FAILED, "%s.%s.%s is not whole, or is too large",
                               table->db, table->name, table->columns[i].name);
    }
    return run(self, statement, err);
}

/* CREATE OR REPLACE would take a table's rows away. */
static bool only_creates(const char *sql)
{
    return sqlite3_strnicmp(sql, "CREATE ", 7) == 0 && sqlite3_strnicmp(sql, "CREATE OR ", 10) != 0;
}

static bool copy_write(void *handle, const dbweir_change *change, dbweir_error *err)
{
    struct copy *self = handle;
    if (change->sql && !self->skips_ddl && !only_creates(change->sql))
        return dbweir_fail(err, DBWEIR_ERROR_FAILED, "do this by hand, then add ddl=skip: %.900s",
                           change->sql);
    if (!change->table)
        return true;
    struct plan *plan = begin(self, err) ? find_plan(self, change->table, err) : NULL;
    return plan &&
           (!change->before || run_with(self, plan->remove, change->table, change->before, err)) &&
           (!change->after || run_with(self, plan->insert, change->table, change->after, err));
}

static bool copy_commit(void *handle, const dbweir_record *records, size_t count, dbweir_error *err)
{
    struct copy *self = handle;
    bool ok = begin(self, err);
    for (size_t i = 0; ok && i < count; i++) {
        sqlite3_stmt *statement;
        if (!prepare(self,
                     records[i].value ? "REPLACE INTO _dbweir_progress VALUES (?, ?, ?)"
                                      : "DELETE FROM _dbweir_progress WHERE job = ? AND key = ?",
                     &statement, err))
            return false;
        sqlite3_bind_text(statement, 1, self->job, -1, SQLITE_STATIC);
        sqlite3_bind_text(statement, 2, records[i].key, -1, SQLITE_STATIC);
        if (records[i].value)
            sqlite3_bind_blob64(statement, 3, records[i].value, records[i].len, SQLITE_STATIC);
        ok = run(self, statement, err);
        sqlite3_finalize(statement);
    }
    return ok && execute(self, "COMMIT", err);
}

static const dbweir_sink sink = {copy_open, copy_load, copy_write, copy_commit, copy_close};

DBWEIR_PLUGIN = {DBWEIR_PLUGIN_VERSION, .sink = &sink};
