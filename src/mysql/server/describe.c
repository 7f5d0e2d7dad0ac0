#include "mysql/server/describe.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/word.h"
#include "mysql/ddl/ddl.h"
#include "mysql/dialect/quote.h"
#include "mysql/server/mend.h"

#include <mysqld_error.h>

enum {
    GROUP_TABLES = 50
};

static struct statement *read_definition(struct conn *conn, struct name name,
                                         const struct field *text, struct error *err)
{
    struct statement_context context = {
        .db = name.db,
        .mariadb = conn->mariadb,
        .version = conn->version,
        .lower_case_names = conn->lower_case_names ? 1 : 0,
        .explicit_timestamps = true,
        .no_foreign_key_checks = true,
        .generated = true,
    };
    struct buf mended = {0};
    struct statement *statement = NULL;
    if (mend_definition(conn, name, text, &mended, err))
        statement = statement_new(mended.data, mended.len, &context);
    buf_free(&mended);
    return statement;
}

/* `shown` is the answer to SHOW CREATE TABLE, and is freed. */
static bool take_definition(struct conn *conn, struct name name, struct result *shown,
                            struct catalog *catalog, struct statement **definition,
                            struct error *err)
{
    struct statement *statement = NULL;
    bool ok = true;
    if (shown->column_count == 2 && *result_text(shown, 0, 1)) { /* A view has more. */
        statement = read_definition(conn, name, &shown->fields[1], err);
        ok = statement && ddl_parse(statement, err) && ddl_apply(statement, catalog, err);
    }
    result_free(shown);
    if (ok && definition)
        *definition = statement;
    else
        statement_free(statement);
    return ok || error_wrap(err, "describe %s.%s", name.db, name.name);
}

bool describe_table(void *conn, struct name name, struct catalog *catalog,
                    struct statement **definition, struct error *err)
{
    struct result shown = {0};
    catalog_remove(catalog, name.db, name.name);
    if (conn_select(conn, &shown, err, "SHOW CREATE TABLE %t", name.db, name.name) ||
        err->code == ER_NO_SUCH_TABLE || err->code == ER_BAD_DB_ERROR)
        return take_definition(conn, name, &shown, catalog, definition, err);
    if (err->code == ER_TABLEACCESS_DENIED_ERROR) /* `check` stops here too, so it cannot tell. */
        error_advise(err, "GRANT SELECT on the whole table, not only on columns, or --exclude %s",
                     word_of("%n.%n", name.db, name.name).text);
    return error_wrap(err, "describe %s.%s", name.db, name.name);
}

bool describe_databases(struct conn *conn, struct result *databases, struct error *err)
{
    return conn_select(conn, databases, err,
                       "SELECT schema_name, default_collation_name FROM "
                       "information_schema.schemata ORDER BY 1");
}

bool describe_table_names(struct conn *conn, const char *db, struct result *tables,
                          struct error *err)
{
    return conn_select(conn, tables, err,
                       "SELECT table_name, table_schema FROM information_schema.tables WHERE "
                       "table_schema = _utf8mb4%q AND table_type NOT LIKE %q ORDER BY 1",
                       db, "%VIEW");
}

/* Asks for all in one round trip. Those from the first refusal on are asked for one by one. */
static bool describe_group(struct conn *conn, const struct name *names, size_t count,
                           const struct selection *selection, struct inventory *out,
                           struct error *err)
{
    struct result shown[GROUP_TABLES] = {0};
    struct buf sql = {0};
    for (size_t i = 0; i < count; i++) {
        buf_str(&sql, i ? ";SHOW CREATE TABLE " : "SHOW CREATE TABLE ");
        quote_name(&sql, names[i]);
    }
    bool ok = stop_check(err) && (conn_query_each(conn, sql.data, sql.len, shown, count, err) ||
                                  conn_was_refused(err));
    buf_free(&sql);
    for (size_t i = 0; ok && i < count; i++) {
        bool selected = selection_has_table(selection, names[i].db, names[i].name);
        catalog_remove(&out->catalog, names[i].db, names[i].name);
        ok = (shown[i].column_count
                  ? take_definition(conn, names[i], &shown[i], &out->catalog, NULL, err)
                  : describe_table(conn, names[i], &out->catalog, NULL, err)) ||
             (!selected && conn_was_refused(err));
        const struct table *table = catalog_find(&out->catalog, names[i].db, names[i].name);
        if (table && selected) {
            *ARRAY_PUSH(out->tables, out->table_count) = (struct table_info){
                table, .transactional = engine_is_transactional(table->engine) && !table->sequence};
        }
    }
    for (size_t i = 0; i < count; i++)
        result_free(&shown[i]);
    return ok;
}

static bool describe_database(struct conn *conn, const char *db, const struct selection *selection,
                              struct inventory *out, struct error *err)
{
    struct result tables = {0};
    struct name *names = NULL;
    size_t count = 0;
    bool ok = describe_table_names(conn, db, &tables, err);
    for (size_t row = 0; row < tables.row_count; row++) {
        if (strcmp(result_text(&tables, row, 1), db) == 0)
            *ARRAY_PUSH(names, count) = (struct name){db, result_text(&tables, row, 0)};
    }
    for (size_t at = 0; ok && at < count; at += GROUP_TABLES)
        ok = describe_group(conn, names + at, size_min(count - at, GROUP_TABLES), selection, out,
                            err);
    free(names);
    result_free(&tables);
    return ok;
}

bool describe_inventory(void *self, const struct selection *selection, struct inventory *out,
                        struct error *err)
{
    struct conn *conn = self;
    struct result databases = {0};
    bool ok = describe_databases(conn, &databases, err);
    for (size_t row = 0; ok && row < databases.row_count; row++) {
        const char *db = result_text(&databases, row, 0);
        if (!selection_has_database(selection, db))
            continue;
        catalog_set_database(&out->catalog, db, result_text(&databases, row, 1));
        ok = describe_database(conn, db, selection, out, err);
    }
    result_free(&databases);
    return ok;
}

bool describe_sizes(void *self, struct inventory *inventory, struct error *err)
{
    struct result sizes = {0};
    struct map by_name = {0};
    bool locks = false;
    for (size_t i = 0; i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table;
        locks |= !inventory->tables[i].transactional;
        *map_slot_named(&by_name, table->db, table->name) = &inventory->tables[i];
    }
    /* A copy follows. A FLUSH would wait for its locks, and SHOW CREATE TABLE behind the FLUSH. */
    bool ok = !locks || conn_run(self, err, "SET lock_wait_timeout=3");
    for (size_t i = 0; ok && i < inventory->catalog.databases.count; i++) {
        const char *db = inventory->catalog.databases.entries[i].key;
        ok = conn_select(self, &sizes, err,
                         "SELECT table_name, table_rows, data_length FROM "
                         "information_schema.tables WHERE table_schema = _utf8mb4%q",
                         db);
        for (size_t row = 0; row < sizes.row_count; row++) {
            struct table_info *info = map_get_named(&by_name, db, result_text(&sizes, row, 0));
            if (info) {
                info->rows = result_number(&sizes, row, 1);
                info->bytes = result_number(&sizes, row, 2);
            }
        }
        result_free(&sizes);
    }
    map_free(&by_name);
    return ok;
}

const char *describe_find_counter(const char *definition)
{
    const char *options = strstr(definition, "\n) ");
    return options ? strstr(options, " AUTO_INCREMENT=") : NULL;
}

/* information_schema may be a day behind. */
bool describe_counter(void *conn, struct name name, uint64_t *next, struct error *err)
{
    struct result shown = {0};
    bool ok = conn_select(conn, &shown, err, "SHOW CREATE TABLE %t", name.db, name.name) ||
              err->code == ER_NO_SUCH_TABLE;
    const char *at = describe_find_counter(result_text(&shown, 0, 1));
    *next = at ? strtoull(strchr(at, '=') + 1, NULL, 10) : 0;
    result_free(&shown);
    return ok;
}

bool describe_side_effects(void *conn, struct name name, struct buf *out, struct error *err)
{
    struct result texts = {0};
    bool ok =
        conn_select(conn, &texts, err,
                    "SELECT CAST(view_definition AS BINARY) FROM information_schema.views WHERE "
                    "table_schema=%q AND table_name=%q UNION ALL "
                    "SELECT CAST(action_statement AS BINARY) FROM information_schema.triggers "
                    "WHERE event_object_schema=%q AND event_object_table=%q",
                    name.db, name.name, name.db, name.name);
    for (size_t row = 0; row < texts.row_count; row++)
        buf_printf(out, "%s\n", result_text(&texts, row, 0));
    result_free(&texts);
    return ok;
}
