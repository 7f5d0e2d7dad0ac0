#include "mysql/check/check.h"
#include "mysql/check/checker.h"
#include "mysql/dialect/quote.h"

static void check_database(struct checker *checker, const char *db, bool makes_tables)
{
    static const struct {
        const char *privilege, *sql;
        bool for_schema;
    } needs[] = {
        {"SELECT", "SELECT 1 FROM %t"},
        {"INSERT", "INSERT INTO %t VALUES ()"},
        {"UPDATE", "UPDATE %t SET a = 1"},
        {"DELETE", "DELETE FROM %t"},
        {"CREATE", "CREATE TABLE %t LIKE %t", true},
        {"ALTER", "ALTER TABLE %t COMMENT ''", true},
        {"DROP", "TRUNCATE TABLE %t", true},
    };
    struct buf missing = {0};
    struct name none = {db, CHECKER_NO_TABLE};
    for (size_t i = 0; i < COUNT_OF(needs); i++) {
        if ((makes_tables || !needs[i].for_schema) &&
            !checker_is_granted(checker, needs[i].privilege, none) &&
            !checker_may(checker, needs[i].sql, none))
            buf_printf(&missing, "%s%s", missing.len ? ", " : "", needs[i].privilege);
    }
    bool for_progress = strcmp(db, checker->request->progress_db) == 0;
    if (missing.len) {
        buf_str(&missing, makes_tables && !for_progress ? ", INDEX, REFERENCES, TRIGGER" : "");
        checker_lacks(checker, buf_text(&missing), (struct name){db},
                      for_progress
                          ? "to record the job's progress (--progress-db names another database)"
                          : "to write the tables");
    }
    buf_free(&missing);
}

static void check_privileges(struct checker *checker)
{
    const struct check_request *request = checker->request;
    size_t before = checker->out->count;
    struct map seen = {0};
    for (size_t i = 0; i <= request->target_count; i++) {
        const char *db = i < request->target_count ? request->targets[i].db : request->progress_db;
        void **slot = map_slot(&seen, db, strlen(db));
        if (!*slot)
            check_database(checker, db, request->copies || i == request->target_count);
        *slot = checker;
    }
    map_free(&seen);
    if (checker->out->count == before)
        findings_add(checker->out, "privileges", FINDING_OK, "target", "%s may write to %s",
                     checker->account, checker->conn->product);
}

static void check_triggers(struct checker *checker)
{
    const struct check_request *request = checker->request;
    const struct result *triggers = &checker->answer;
    for (size_t row = 0; row < triggers->row_count; row++) {
        const char *db = result_text(triggers, row, 0), *table = result_text(triggers, row, 1);
        for (size_t i = 0; i < request->target_count; i++) {
            if (strcmp(request->targets[i].db, db) != 0 ||
                strcmp(request->targets[i].name, table) != 0)
                continue;
            char *object = mem_printf("%s.%s", db, result_text(triggers, row, 2));
            findings_add(
                checker->out, "target-triggers", FINDING_ERROR, object,
                "this trigger on the target would repeat effects that are already in the log");
            findings_fix(checker->out, "drop it; dbweir cutover creates those that the source has");
            free(object);
        }
    }
}

static void check_kept_tables(struct checker *checker)
{
    const struct check_request *request = checker->request;
    /* MySQL lists a trigger only to those who may drop it, and no harmless statement tries that. */
    bool hides = !checker->conn->mariadb && checker->grants.column_count;
    for (size_t i = 0; request->kept && i < request->target_count; i++) {
        struct name name = request->targets[i];
        const struct table *table = catalog_find(request->kept, name.db, name.name);
        if (!table)
            continue;
        struct buf quoted = {0};
        quote_name(&quoted, name);
        char *object = mem_printf("%s.%s", name.db, name.name);
        if (!engine_is_transactional(table->engine) && !table->sequence) {
            findings_add(checker->out, "target-table", FINDING_ERROR, object,
                         "it is a %s table on the target, which cannot roll back, so a change "
                         "could be applied twice",
                         table->engine);
            findings_fix(checker->out, "ALTER TABLE %s ENGINE=InnoDB;", buf_text(&quoted));
        }
        if (hides && !checker_is_granted(checker, "TRIGGER", name)) {
            hides = false; /* Once is enough. */
            findings_add(checker->out, "target-triggers", FINDING_WARNING, object,
                         "%s may not see triggers on the target, and one there would alter rows",
                         checker->account);
            quoted.len = 0;
            quote_name(&quoted, (struct name){name.db});
            findings_fix(checker->out, "GRANT TRIGGER ON %s.* TO %s;", buf_text(&quoted),
                         checker->account);
        }
        free(object);
        buf_free(&quoted);
    }
}

static void check_writable(struct checker *checker)
{
    if (strcmp(checker_variable(checker, "read_only"), "ON") != 0)
        return;
    bool for_all = strcmp(checker_variable(checker, "super_read_only"), "ON") == 0;
    findings_add(checker->out, "read-only", for_all ? FINDING_ERROR : FINDING_WARNING, "target",
                 "the server is read-only%s", for_all ? "" : " for all but administrators");
    findings_fix(checker->out,
                 for_all ? "SET GLOBAL super_read_only = OFF;"
                         : "SET GLOBAL read_only = OFF; unless this is a cut-over's fence");
}

static void check_loading(struct checker *checker)
{
    if (!checker->request->copies || strcmp(checker_variable(checker, "local_infile"), "OFF") != 0)
        return;
    findings_add(checker->out, "local-infile", FINDING_NOTE, "target",
                 "local_infile is OFF, so rows are copied by INSERT; LOAD DATA would be faster");
    findings_fix(checker->out, "SET GLOBAL local_infile = ON;");
}

/* See conn_reset. */
static void check_only_unicode(struct checker *checker)
{
    const struct inventory *inventory = checker->request->inventory;
    for (size_t i = 0; inventory && i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table;
        for (size_t k = 0; k < table->column_count; k++) {
            const struct type *type = &table->columns[k].type;
            if (type->kind != TYPE_TEXT || !type->charset || type->charset->is_utf8 ||
                strcmp(type->charset->name, "ascii") == 0)
                continue;
            char *object = mem_printf("%s.%s.%s", table->db, table->name, table->columns[k].name);
            findings_add(checker->out, "character-set", FINDING_ERROR, object,
                         "it is in %s, and OceanBase is written to only in UTF-8",
                         type->charset->name);
            findings_fix(checker->out,
                         "convert it to utf8mb4 on the source, or leave its table out");
            free(object);
        }
    }
}

bool check_target(void *conn, const struct check_request *request, struct findings *out,
                  struct error *err)
{
    struct checker checker = {conn, request, out, .err = err};
    checker_start(&checker, "SELECT trigger_schema, event_object_table, trigger_name "
                            "FROM information_schema.triggers");
    if (!checker.lost) {
        checker_check_tls(&checker);
        check_writable(&checker);
        if (checker.conn->platform.flavour == FLAVOUR_OCEANBASE)
            check_only_unicode(&checker);
        else
            check_loading(&checker);
        check_privileges(&checker);
        check_triggers(&checker);
        check_kept_tables(&checker);
    }
    return checker_finish(&checker);
}
