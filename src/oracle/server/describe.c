#include "oracle/server/dictionary.h"

#include "oracle/ddl/run.h"
#include "oracle/server/queries.h"
#include "oracle/value/types.h"

/* Empties `sql`. */
static void define(struct buf *sql, const char *owner, struct definitions *out)
{
    const struct ddl_setting setting = {owner, .definitions = out};
    struct statement *statement =
        oracle_ddl_run(sql->data, sql->len, &setting, &out->catalog).statement;
    *ARRAY_PUSH(out->history, out->history_count) = statement;
    sql->len = 0;
}

static void begin(struct buf *sql, const char *kind, const char *owner, const struct field *name)
{
    buf_printf(sql, "CREATE %s ", kind);
    oracle_put_qualified(sql, owner, field_text(name));
}

static void put_view_columns(struct buf *sql, const struct result *columns, const char *view)
{
    size_t start = sql->len;
    for (size_t i = 0; i < columns->row_count; i++) {
        const struct field *row = result_row(columns, i);
        if (!field_is(row, view))
            continue;
        buf_str(sql, sql->len > start ? ", " : " (");
        oracle_put_name(sql, field_text(&row[1]));
    }
    buf_str(sql, sql->len > start ? ")" : "");
}

bool dictionary_read_objects(struct oracle *oracle, const char *owner, struct definitions *out,
                             struct error *err)
{
    struct result rows = {0}, columns = {0};
    struct buf sql = {0};
    bool ok = oracle_select(oracle, &rows, err, QUERY_VIEWS, owner) &&
              (!rows.row_count || oracle_select(oracle, &columns, err, QUERY_VIEW_COLUMNS, owner));
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        begin(&sql, "VIEW", owner, row);
        put_view_columns(&sql, &columns, field_text(row));
        buf_printf(&sql, " AS %s", field_text(&row[1]));
        define(&sql, owner, out);
    }
    ok = ok && oracle_select(oracle, &rows, err, QUERY_SEQUENCES, owner);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        begin(&sql, "SEQUENCE", owner, row);
        buf_printf(&sql, " START WITH %s INCREMENT BY %s MINVALUE %s MAXVALUE %s%s",
                   field_text(&row[1]), field_text(&row[2]), field_text(&row[3]),
                   field_text(&row[4]), field_is(&row[5], "Y") ? " CYCLE" : "");
        define(&sql, owner, out);
    }
    ok = ok && oracle_select(oracle, &rows, err, QUERY_PROGRAMS, owner);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        begin(&sql, field_text(&result_row(&rows, i)[1]), owner, result_row(&rows, i));
        define(&sql, owner, out);
    }
    buf_free(&sql);
    arena_free(&rows.arena);
    arena_free(&columns.arena);
    return ok;
}

struct statement *oracle_definition_of(const struct table *table)
{
    struct catalog scratch = {0};
    struct buf sql = {0};
    buf_str(&sql, "CREATE TABLE ");
    oracle_put_qualified(&sql, table->db, table->name);
    for (size_t i = 0; i < table->column_count; i++) {
        buf_str(&sql, i ? ", " : " (");
        oracle_put_name(&sql, table->columns[i].name);
        buf_printf(&sql, " %s", table->columns[i].type.shape);
    }
    buf_char(&sql, ')');
    struct statement *statement =
        oracle_ddl_run(sql.data, sql.len, &(struct ddl_setting){table->db}, &scratch).statement;
    /* The text has only the columns, and it is the change that targets go by. */
    while (statement->change_count)
        table_unref(statement->changes[--statement->change_count].after);
    statement->kind = STATEMENT_CREATE_TABLE;
    statement_add_change(statement, NULL, table);
    catalog_free(&scratch);
    buf_free(&sql);
    return statement;
}

static const struct server_profile *profile(void *conn)
{
    return &((struct oracle *)conn)->profile;
}

static bool inventory(void *conn, const struct selection *selection, struct inventory *out,
                      struct error *err)
{
    bool ok = dictionary_read(conn, &(struct dictionary_request){selection}, &out->catalog, err);
    const struct table *table;
    for (size_t at = 0; ok && (table = catalog_next(&out->catalog, &at));)
        *ARRAY_PUSH(out->tables, out->table_count) =
            (struct table_info){table, .transactional = true};
    return ok;
}

static bool sizes(void *conn, struct inventory *out, struct error *err)
{
    struct result result = {0};
    struct map infos = {0};
    for (size_t i = 0; i < out->table_count; i++)
        *map_slot_named(&infos, out->tables[i].table->db, out->tables[i].table->name) =
            &out->tables[i];
    bool ok = true;
    for (size_t i = 0; ok && i < out->catalog.databases.count; i++) {
        const char *owner = out->catalog.databases.entries[i].key;
        ok = oracle_select(conn, &result, err, QUERY_TABLES, owner, NULL, NULL);
        for (size_t at = 0; ok && at < result.row_count; at++) {
            const struct field *row = result_row(&result, at);
            struct table_info *info = map_get_named(&infos, owner, field_text(row));
            if (info) {
                info->rows = field_number(&row[4]);
                info->bytes = info->rows * field_number(&row[5]);
            }
        }
    }
    map_free(&infos);
    arena_free(&result.arena);
    return ok;
}

static bool read_table(void *conn, struct name name, struct catalog *catalog,
                       struct statement **definition, struct error *err)
{
    catalog_remove(catalog, name.db, name.name);
    if (!dictionary_read(conn, &(struct dictionary_request){.name = name}, catalog, err))
        return false;
    const struct table *table = catalog_find(catalog, name.db, name.name);
    if (definition)
        *definition = table ? oracle_definition_of(table) : NULL;
    return true;
}

/* New ids then follow the highest in use. */
static bool counter(void *conn, struct name name, uint64_t *next, struct error *err)
{
    (void)conn, (void)name, (void)err;
    *next = 0;
    return true;
}

/* `side_effects` is for changes that are logged as text, and Oracle logs none so. */
const struct describe_ops oracle_describes = {
    .profile = profile,
    .inventory = inventory,
    .sizes = sizes,
    .table = read_table,
    .counter = counter,
    .check_source = oracle_check_source,
};
