#include "mysql/schema/read.h"

#include "mysql/ddl/ddl.h"
#include "mysql/dialect/sql_mode.h"
#include "mysql/server/describe.h"

#include <mysqld_error.h>

struct reading {
    struct conn *conn;
    const struct selection *selection;
    struct definitions *out;
    struct error *err;
};

/* Each query gives a name, its database as stored, and what follows SHOW CREATE. */
static const struct listing {
    enum definition_kind kind;
    const char *sql;
    size_t text_at; /* In the row that SHOW CREATE gives. */
} listings[] = {
    {DEFINITION_VIEW,
     "SELECT table_name, table_schema, 'VIEW' FROM information_schema.tables "
     "WHERE table_schema = _utf8mb4%q AND table_type = 'VIEW' ORDER BY 1",
     1},
    {DEFINITION_PROCEDURE,
     "SELECT routine_name, routine_schema, routine_type FROM information_schema.routines "
     "WHERE routine_schema = _utf8mb4%q ORDER BY 3, 1",
     2},
    {DEFINITION_TRIGGER,
     "SELECT trigger_name, trigger_schema, 'TRIGGER' FROM information_schema.triggers "
     "WHERE trigger_schema = _utf8mb4%q ORDER BY event_object_table, action_order, 1",
     2},
    {DEFINITION_EVENT,
     "SELECT event_name, event_schema, 'EVENT' FROM information_schema.events "
     "WHERE event_schema = _utf8mb4%q ORDER BY 1",
     3},
};

static void add_unread(struct reading *reading, enum definition_kind kind, struct name name,
                       const char *problem)
{
    struct definitions *out = reading->out;
    if (kind == DEFINITION_VIEW || !selection_is_explicit(reading->selection, name.db))
        *ARRAY_PUSH(out->items, out->count) = (struct definition){
            kind,
            {arena_strdup(&out->arena, name.db), arena_strdup(&out->arena, name.name)},
            .problem = arena_strdup(&out->arena, problem)};
}

/* The text comes as it was typed, and a column of the same row says in which character set. */
static struct statement *statement_of(const struct conn *conn, const struct listing *listing,
                                      const char *db, const struct result *shown)
{
    bool is_view = listing->kind == DEFINITION_VIEW;
    struct statement_context context = {
        .db = db,
        .mariadb = conn->mariadb,
        .version = conn->version,
        .sql_mode = is_view ? 0 : sql_mode_parse(result_text(shown, 0, 1), conn->mariadb),
        .lower_case_names = conn->lower_case_names ? 1 : 0,
        .explicit_timestamps = true,
        .time_zone = listing->kind == DEFINITION_EVENT ? result_text(shown, 0, 2) : NULL,
    };
    const struct field *text = &shown->fields[listing->text_at];
    const struct charset *typed = charset_find(result_text(shown, 0, listing->text_at + 1));
    struct buf utf8 = {0};
    if (typed && !charset_is_valid_utf8(text->bytes, text->len))
        charset_to_utf8(typed, text->bytes, text->len, &utf8);
    else
        buf_add(&utf8, text->bytes, text->len);
    struct statement *statement = statement_new(utf8.data, utf8.len, &context);
    buf_free(&utf8);
    return statement;
}

static bool read_object(struct reading *reading, const struct listing *listing, struct name name,
                        const char *word)
{
    enum definition_kind kind = strcmp(word, "FUNCTION") == 0      ? DEFINITION_FUNCTION
                                : strncmp(word, "PACKAGE", 7) == 0 ? DEFINITION_PACKAGE
                                                                   : listing->kind;
    struct result shown = {0};
    struct error *err = reading->err;
    bool read =
        conn_select(reading->conn, &shown, err, "SHOW CREATE %s %t", word, name.db, name.name);
    if (read && !*result_text(&shown, 0, listing->text_at))
        read = error_set(err, ERROR_CONFIG, "the source's account may not read its text");
    if (read) {
        struct statement *statement = statement_of(reading->conn, listing, name.db, &shown);
        schema_keep_statement(reading->out, statement);
        read = ddl_parse(statement, err);
        if (read)
            schema_note_object(reading->out, statement, reading->selection);
    }
    result_free(&shown);
    if (!read && conn_was_refused(err))
        add_unread(reading, kind, name, err->message);
    return read || conn_was_refused(err);
}

static bool read_objects(struct reading *reading, const struct listing *listing, const char *db)
{
    struct result names = {0};
    bool ok = conn_select(reading->conn, &names, reading->err, listing->sql, db) ||
              reading->err->code == ER_UNKNOWN_TABLE || reading->err->code == ER_NO_SUCH_TABLE;
    for (size_t row = 0; ok && row < names.row_count; row++) {
        struct name name = {db, result_text(&names, row, 0)};
        if (strcmp(result_text(&names, row, 1), db) == 0 &&
            (listing->kind != DEFINITION_VIEW ||
             selection_has_table(reading->selection, db, name.name)))
            ok = read_object(reading, listing, name, result_text(&names, row, 2));
    }
    result_free(&names);
    return ok;
}

static bool read_tables(struct reading *reading, const char *db)
{
    struct result names = {0};
    bool ok = describe_table_names(reading->conn, db, &names, reading->err);
    for (size_t row = 0; ok && row < names.row_count; row++) {
        struct name name = {db, result_text(&names, row, 0)};
        struct statement *statement = NULL;
        if (strcmp(result_text(&names, row, 1), db) == 0 &&
            selection_has_table(reading->selection, db, name.name))
            ok = describe_table(reading->conn, name, &reading->out->catalog, &statement,
                                reading->err);
        if (statement)
            schema_keep_statement(reading->out, statement);
    }
    result_free(&names);
    return ok;
}

bool schema_read_server(struct conn *conn, const struct selection *selection, bool with_tables,
                        struct definitions *out, struct error *err)
{
    struct reading reading = {conn, selection, out, err};
    struct result databases = {0};
    bool ok = describe_databases(conn, &databases, err);
    for (size_t row = 0; ok && row < databases.row_count; row++) {
        const char *db = result_text(&databases, row, 0);
        if (!selection_has_database(selection, db))
            continue;
        catalog_set_database(&out->catalog, db, result_text(&databases, row, 1));
        ok = !with_tables || read_tables(&reading, db);
        for (size_t i = 0; ok && i < COUNT_OF(listings); i++)
            ok = read_objects(&reading, &listings[i], db);
    }
    result_free(&databases);
    return ok;
}
