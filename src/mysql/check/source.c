#include "base/word.h"
#include "mysql/capture/bound.h"
#include "mysql/capture/feed.h"
#include "mysql/capture/start.h"
#include "mysql/check/check.h"
#include "mysql/check/checker.h"
#include "mysql/dialect/quote.h"
#include "mysql/server/log.h"

enum {
    ADVISED_RETENTION_HOURS = 24
};

static bool is_aurora(const struct checker *checker)
{
    return *checker_variable(checker, "aurora_version");
}

static bool is_rds(const struct checker *checker)
{
    return is_aurora(checker) ||
           strncmp(checker_variable(checker, "basedir"), "/rdsdbbin/", 10) == 0;
}

static void fix_setting(struct checker *checker, const char *name, const char *value)
{
    bool persists = !checker->conn->mariadb && checker->conn->version >= 80000;
    if (is_rds(checker))
        findings_fix(checker->out, "set %s to %s in the DB %sparameter group%s", name, value,
                     is_aurora(checker) ? "cluster " : "",
                     is_aurora(checker) ? ", and reboot the writer" : "");
    else
        findings_fix(checker->out, "SET %s %s = %s;%s", persists ? "PERSIST" : "GLOBAL", name,
                     value, persists ? "" : " and put the same in the option file");
}

static bool check_log_bin(struct checker *checker)
{
    bool on = strcmp(checker_variable(checker, "log_bin"), "ON") == 0;
    findings_add(checker->out, "log-bin", on ? FINDING_OK : FINDING_ERROR, "source",
                 "%s keeps %s binary log", checker->conn->product, on ? "a" : "no");
    if (on)
        return true;
    if (is_aurora(checker))
        fix_setting(checker, "binlog_format", "ROW");
    else if (is_rds(checker))
        findings_fix(checker->out, "turn on automated backups: RDS keeps a log only with them");
    else
        findings_fix(checker->out,
                     "restart the server with log_bin=binlog, a server_id and binlog_format=ROW");
    return false;
}

static void check_format(struct checker *checker)
{
    const char *format = checker_variable(checker, "binlog_format");
    bool rows = !*format || strcmp(format, "ROW") == 0;
    findings_add(checker->out, "log-format", rows ? FINDING_OK : FINDING_ERROR, "source",
                 "binlog_format is %s%s", rows ? "ROW" : format,
                 rows ? ""
                      : ": changes that are logged as statements cannot be carried (open "
                        "connections keep the old setting)");
    if (!rows)
        fix_setting(checker, "binlog_format", "ROW");

    const char *image = checker_variable(checker, "binlog_row_image");
    bool full = !*image || strncmp(image, "FULL", 4) == 0;
    findings_add(checker->out, "row-image", full ? FINDING_OK : FINDING_WARNING, "source",
                 "binlog_row_image is %s%s", *image ? image : "FULL",
                 full ? ""
                      : ": rows lack columns, and are applied one by one, which is slow; the "
                        "target fills the gaps from its own rows and defaults, which may differ");
    if (!full)
        fix_setting(checker, "binlog_row_image", "FULL");
}

static void check_retention(struct checker *checker)
{
    struct log_retention retention;
    checker_answered(checker, log_read_retention(checker->conn, &retention, checker->err));
    bool managed = retention.managed, unreadable = !managed && is_rds(checker);
    bool forever = !retention.seconds && !managed && !unreadable;
    double hours = unreadable ? 0 : (double)retention.seconds / 3600;

    bool enough = forever || hours >= ADVISED_RETENTION_HOURS;
    if (forever)
        findings_add(checker->out, "log-retention", FINDING_OK, "source",
                     "the log is kept until it is purged by hand");
    else if (unreadable)
        findings_add(
            checker->out, "log-retention", FINDING_WARNING, "source",
            "this account cannot see how long RDS keeps the log; by default it is minutes");
    else
        findings_add(checker->out, "log-retention", enough ? FINDING_OK : FINDING_WARNING, "source",
                     "the log is kept for %.3g hours%s", hours,
                     enough ? "" : ": a copy or an outage that lasts longer loses the job's place");
    if (!enough && (managed || unreadable))
        findings_fix(checker->out,
                     "CALL mysql.rds_set_configuration('binlog retention hours', 168);");
    else if (!enough && *checker_variable(checker, "binlog_expire_logs_seconds"))
        fix_setting(checker, "binlog_expire_logs_seconds", "604800");
    else if (!enough)
        fix_setting(checker, "expire_logs_days", "7");
}

static void check_server_id(struct checker *checker)
{
    struct conn *conn = checker->conn;
    uint32_t ours = checker->request->reader_id;
    bool taken = ours == conn->server_id;
    struct result replicas = {0};
    if (ours)
        checker_answered(
            checker,
            conn_select(conn, &replicas, checker->err, "SHOW %s",
                        !conn->mariadb && conn->version >= 80022 ? "REPLICAS" : "SLAVE HOSTS"));
    for (size_t row = 0; row < replicas.row_count; row++)
        taken |= result_number(&replicas, row, 0) == ours;
    result_free(&replicas);
    if (!conn->server_id) {
        findings_add(checker->out, "server-id", FINDING_ERROR, "source",
                     "server_id is 0, so the server sends its log to nobody");
        fix_setting(checker, "server_id", "1");
    } else if (taken) {
        findings_add(checker->out, "server-id", FINDING_ERROR, "source",
                     "--server-id %u is that of the source or of one of its replicas", ours);
        findings_fix(checker->out, "leave --server-id out, and a free one is picked");
    } else {
        findings_add(checker->out, "server-id", FINDING_OK, "source", "server_id is %u",
                     conn->server_id);
    }
}

static bool lists(const char *list, const char *name)
{
    size_t len = strlen(name);
    for (const char *at = list; (at = strstr(at, name)); at++) {
        if ((at == list || at[-1] == ',') && (!at[len] || at[len] == ','))
            return true;
    }
    return false;
}

/* Changes that never reach the log. */
static void check_log_filters(struct checker *checker)
{
    struct conn *conn = checker->conn;
    bool modern = !conn->mariadb && conn->version >= 80200;
    struct result status = {0}, upstream = {0};
    checker_answered(checker, conn_select(conn, &status, checker->err, "SHOW %s STATUS",
                                          modern ? "BINARY LOG" : "MASTER"));
    const char *only = result_text(&status, 0, 2), *never = result_text(&status, 0, 3);
    const struct map *databases = &checker->request->inventory->catalog.databases;
    for (size_t i = 0; i < databases->count; i++) {
        const char *db = databases->entries[i].key;
        if (*only ? lists(only, db) : !lists(never, db))
            continue;
        findings_add(checker->out, "log-filter", FINDING_ERROR, db,
                     "the server leaves this database out of its log");
        findings_fix(checker->out,
                     "restart it without binlog-do-db and binlog-ignore-db, or --exclude %s",
                     word_of("%n.*", db).text);
    }
    const char *own = checker->request->progress_db;
    if (checker->request->needs_marks && (*only ? !lists(only, own) : lists(never, own))) {
        findings_add(checker->out, "log-filter", FINDING_ERROR, own,
                     "the server leaves this database out of its log, so changes would come back");
        findings_fix(checker->out, "restart it without binlog-do-db and binlog-ignore-db");
    }
    if (strcmp(checker_variable(checker, "log_slave_updates"), "OFF") == 0)
        checker_answered(checker, conn_select(conn, &upstream, checker->err, "SHOW %s STATUS",
                                              conn->mariadb ? "ALL SLAVES"
                                              : modern      ? "REPLICA"
                                                            : "SLAVE"));
    if (upstream.row_count) {
        findings_add(checker->out, "log-filter", FINDING_ERROR, "source",
                     "this replica does not log the changes that it receives");
        findings_fix(checker->out,
                     "restart it with log_slave_updates=ON, or read from its primary");
    }
    result_free(&status);
    result_free(&upstream);
}

/* Reading the first event shows both the privilege, and whether the log is still there. */
static void check_start(struct checker *checker, bool may_list)
{
    const struct check_request *request = checker->request;
    struct error *err = checker->err;
    struct start start = {0};
    bool ok = may_list ? start_find(checker->conn, request->checkpoint, request->from, &start, err)
                       : true;
    ok = ok && feed_probe(checker->conn->endpoint, &start.place, start.by_file || !may_list, err);
    checker_answered(checker, ok);
    if (!ok && feed_was_denied(err)) {
        checker_lacks(checker, "REPLICATION SLAVE", (struct name){0}, "to read the log");
    } else if (!ok && !checker->lost) {
        findings_add(checker->out, "start-position", FINDING_ERROR, "source", "%s", err->message);
        findings_fix(checker->out, "%s", err->hint);
    } else if (ok && may_list) {
        struct buf pos = {0};
        place_put_pos(&pos, &start.place);
        findings_add(checker->out, "start-position", FINDING_OK, "source",
                     "the log can be read from %s", buf_text(&pos));
        buf_free(&pos);
    }
    place_free(&start.place);
}

static bool is_oceanbase(const struct checker *checker)
{
    return checker->conn->platform.flavour == FLAVOUR_OCEANBASE;
}

/* Its log lags behind the database by an unknown time, so it may repeat what a copy has. */
static void check_binlog_service(struct checker *checker)
{
    const struct check_request *request = checker->request;
    struct place end = {0};
    bool is_served = log_find_end(checker->conn, &end, checker->err);
    checker_answered(checker, is_served);
    place_free(&end);
    if (!is_served) {
        findings_add(checker->out, "log-bin", FINDING_ERROR, "source",
                     "no binlog service answers for this tenant of %s", checker->conn->product);
        findings_fix(checker->out,
                     "run CREATE BINLOG FOR TENANT, and connect through the OceanBase proxy (ODP); "
                     "or write the address with oceanbase://");
        return;
    }
    check_start(checker, true);
    if (!request->copies)
        return;
    findings_add(checker->out, "binlog-service", FINDING_WARNING, "source",
                 "the log lags behind the database, so a change that was copied may come again");
    findings_fix(checker->out, "run with --on-drift overwrite, or through a LogProxy");
    for (size_t i = 0; i < request->inventory->table_count; i++) {
        const struct table *table = request->inventory->tables[i].table;
        if (table->identity)
            continue;
        char *object = mem_printf("%s.%s", table->db, table->name);
        findings_add(checker->out, "binlog-service", FINDING_ERROR, object,
                     "the table has no key, so a change that comes again would not be noticed");
        findings_fix(checker->out, "give it a primary key, or read through a LogProxy");
        free(object);
    }
}

static void check_log(struct checker *checker)
{
    if (is_oceanbase(checker)) {
        check_binlog_service(checker);
        return;
    }
    if (!check_log_bin(checker))
        return;
    check_format(checker);
    check_server_id(checker);
    check_retention(checker);
    bool may_list = checker_may(checker, "SHOW BINARY LOGS", (struct name){0});
    if (may_list)
        check_log_filters(checker);
    else
        checker_lacks(checker, "REPLICATION CLIENT", (struct name){0}, "to see where the log ends");
    if (!checker->lost)
        check_start(checker, may_list);
}

/* MySQL cannot name the place of a snapshot while others write, and these tables need one. */
static bool needs_exact_snapshot(const struct table *table)
{
    bool needs = !table->identity;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        needs |= key->on_delete != FK_RESTRICT || key->on_update != FK_RESTRICT;
    }
    return needs;
}

static void check_locking(struct checker *checker, const char *db)
{
    const struct inventory *inventory = checker->request->inventory;
    const struct table_info *neediest = NULL;
    for (size_t i = 0; i < inventory->table_count; i++) {
        const struct table_info *info = &inventory->tables[i];
        if (strcmp(info->table->db, db) != 0 || (neediest && !neediest->transactional))
            continue;
        if (!info->transactional ||
            (!neediest && !checker->conn->mariadb && needs_exact_snapshot(info->table)))
            neediest = info;
    }
    if (!neediest ||
        checker_may(checker, "LOCK TABLES %t READ", (struct name){db, CHECKER_NO_TABLE}))
        return;
    char *purpose =
        mem_printf("to copy %s%s (RELOAD on *.* would do too)", neediest->table->name,
                   neediest->transactional ? " if writes never pause" : ", which cannot roll back");
    checker_lacks(checker, "LOCK TABLES", (struct name){db}, purpose);
    free(purpose);
    if (neediest->transactional)
        checker->out->items[checker->out->count - 1].level = FINDING_WARNING;
}

static void check_database(struct checker *checker, const char *db, bool may_flush)
{
    const struct check_request *request = checker->request;
    struct name none = {db, CHECKER_NO_TABLE};
    if (request->copies && !may_flush)
        check_locking(checker, db);
    if (checker_may(checker, "SELECT 1 FROM %t", none))
        return;
    bool sees_any = false;
    for (size_t i = 0; i < request->inventory->table_count; i++) {
        const struct table *table = request->inventory->tables[i].table;
        struct name name = {table->db, table->name};
        if (strcmp(table->db, db) != 0)
            continue;
        sees_any = true;
        if (!checker_may(checker, "SELECT * FROM %t LIMIT 0", name))
            checker_lacks(checker, "SELECT", name, "to read the table");
    }
    if (!selection_is_explicit(request->selection, db)) {
        checker_lacks(checker, "SELECT", (struct name){db},
                      "to see all of its tables; those that it cannot see would be left out");
        checker->out->items[checker->out->count - 1].level =
            sees_any ? FINDING_WARNING : FINDING_ERROR;
    }
}

/* A name that was asked for and not found may only be hidden from this account. */
static void check_named(struct checker *checker, const struct pattern *pattern)
{
    const struct check_request *request = checker->request;
    struct name name = {pattern->db, pattern->exact_name ? pattern->name : NULL};
    for (size_t i = 0; i < request->inventory->table_count; i++) {
        const struct table *table = request->inventory->tables[i].table;
        if (pattern_matches(pattern, table->db, table->name, request->selection->fold))
            return;
    }
    bool known = catalog_database_collation(&request->inventory->catalog, pattern->db) != NULL;
    if (pattern->exact_db && (!known || name.name) &&
        !checker_may(checker, "SELECT 1 FROM %t LIMIT 0",
                     (struct name){name.db, name.name ? name.name : CHECKER_NO_TABLE})) {
        checker_lacks(checker, "SELECT", name, "to see it");
        return;
    }
    /* While streaming, it may be about to be created. */
    char *object = mem_printf("%s.%s", pattern->db, pattern->name);
    bool fatal = request->copies && !request->checkpoint && pattern->exact_db && !known;
    findings_add(checker->out, "tables", fatal ? FINDING_ERROR : FINDING_WARNING, object,
                 pattern->exact_db && !known ? "the source has no such database"
                                             : "the source has no such table now");
    findings_fix(checker->out, "check the spelling and the letter case");
    free(object);
}

static void check_privileges(struct checker *checker)
{
    const struct check_request *request = checker->request;
    size_t before = checker->out->count;
    /* RDS grants RELOAD, but may refuse the global lock all the same. */
    bool may_flush = is_oceanbase(checker) || /* It needs no lock. */
                     (!is_rds(checker) && checker_may(checker, "FLUSH LOCAL TABLES %t",
                                                      (struct name){OWN_PREFIX, CHECKER_NO_TABLE}));
    const struct map *databases = &request->inventory->catalog.databases;
    for (size_t i = 0; i < databases->count; i++)
        check_database(checker, databases->entries[i].key, may_flush);
    for (size_t i = 0; i < request->selection->include.count; i++)
        check_named(checker, &request->selection->include.items[i]);
    if (checker->out->count == before)
        findings_add(checker->out, "privileges", FINDING_OK, "source", "%s may read the tables",
                     checker->account);
}

static bool reads_time_zone(const struct table *table, const char *expression)
{
    bool reads =
        strcasestr(expression, "from_unixtime(") || strcasestr(expression, "unix_timestamp(");
    for (size_t i = 0; !reads && i < table->column_count; i++) {
        if (table->columns[i].type.kind != TYPE_TIMESTAMP)
            continue;
        struct buf name = {0};
        quote_name(&name, (struct name){.name = table->columns[i].name});
        reads = strcasestr(expression, buf_text(&name)) != NULL;
        buf_free(&name);
    }
    return reads;
}

/* A target computes these itself, and the log does not say in which time zone the source did. */
static void check_generated(struct checker *checker, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *column = &table->columns[i];
        if (column->generated != GENERATED_STORED || !reads_time_zone(table, column->generation))
            continue;
        char *object = mem_printf("%s.%s.%s", table->db, table->name, column->name);
        findings_add(checker->out, "generated", FINDING_WARNING, object,
                     "the target computes this column in UTC, so it may differ in rows that were "
                     "written in another time zone");
        findings_fix(
            checker->out,
            "before the copy, create the table on the target with this as an ordinary column");
        free(object);
    }
}

static void check_row_times(struct checker *checker, const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generated != GENERATED_ROW_START)
            continue;
        char *object = mem_printf("%s.%s.%s", table->db, table->name, table->columns[i].name);
        findings_add(checker->out, "generated", FINDING_WARNING, object,
                     "a system-versioned target puts its own time of writing into this column");
        free(object);
    }
}

/* Lists what a migration leaves behind, so that nothing is dropped without a word. */
static void list_objects(struct checker *checker)
{
    static const struct {
        const char *id, *sql, *message;
    } kinds[] = {
        {"triggers",
         "SELECT trigger_schema, event_object_table, trigger_name FROM information_schema.triggers",
         "this trigger is not created on the target before `dbweir cutover`: its effects are "
         "already in the log"},
        {"views",
         "SELECT table_schema, table_name, table_name FROM information_schema.tables WHERE "
         "table_type = 'VIEW'",
         "this view is created on the target if it converts; changes to it are not followed"},
        {"routines", "SELECT routine_schema, NULL, routine_name FROM information_schema.routines",
         "this stored routine is copied once, and only within the MySQL family"},
        {"events", "SELECT event_schema, NULL, event_name FROM information_schema.events",
         "this scheduled event is not created on the target before `dbweir cutover`"},
    };
    const struct selection *selection = checker->request->selection;
    for (size_t i = 0; i < COUNT_OF(kinds) && !checker->lost; i++) {
        struct result found = {0};
        checker_answered(checker, conn_select(checker->conn, &found, checker->err,
                                              "%s ORDER BY 1, 3", kinds[i].sql));
        for (size_t row = 0; row < found.row_count; row++) {
            const char *db = result_text(&found, row, 0), *table = result_text(&found, row, 1);
            if (*table ? !selection_has_table(selection, db, table)
                       : !selection_has_database(selection, db))
                continue;
            char *object = mem_printf("%s.%s", db, result_text(&found, row, 2));
            findings_add(checker->out, kinds[i].id, FINDING_NOTE, object, "%s", kinds[i].message);
            free(object);
        }
        result_free(&found);
    }
}

static bool run_checks(struct conn *conn, const struct check_request *request, bool with_log,
                       struct findings *out, struct error *err)
{
    struct checker checker = {conn, request, out, .err = err};
    checker_start(&checker, NULL);
    if (!checker.lost) {
        checker_check_tls(&checker);
        if (with_log)
            check_log(&checker);
        check_privileges(&checker);
    }
    for (size_t i = 0;
         (request->copies || !request->checkpoint) && i < request->inventory->table_count; i++) {
        check_generated(&checker, request->inventory->tables[i].table);
        check_row_times(&checker, request->inventory->tables[i].table);
    }
    if (request->copies)
        list_objects(&checker);
    return checker_finish(&checker);
}

bool check_source(void *conn, const struct check_request *request, struct findings *out,
                  struct error *err)
{
    struct bound until; /* Or a slip in it would show only after the copy. */
    bool understood = bound_parse(&until, request->until, err);
    place_free(&until.place);
    return understood && run_checks(conn, request, true, out, err);
}

bool check_source_tables(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err)
{
    return run_checks(conn, request, false, out, err);
}
