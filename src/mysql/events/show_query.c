/* Statements and their status variables. mysql/binlog/query.h has the layout. */
#include "mysql/binlog/query.h"
#include "mysql/ddl/ddl.h"
#include "mysql/events/show.h"
#include "mysql/value/collation.h"

static void show_collation(struct fields *fields, const char *name, struct cursor *value,
                           bool mariadb)
{
    unsigned id = (unsigned)cursor_le(value, 2);
    const char *collation = collation_name(id, mariadb);
    if (collation)
        fields_string(fields, name, collation);
    else
        fields_number(fields, name, id);
}

/* count:1, then names that end in NUL. A count with no names means too many to list. */
static void show_databases(struct fields *fields, const char *name, struct cursor value)
{
    if (cursor_u8(&value) && !cursor_left(&value)) {
        buf_str(fields_name(fields, name), "null");
        return;
    }
    fields_open(fields, name, '[');
    while (cursor_left(&value)) {
        size_t len = strnlen((const char *)value.at, cursor_left(&value));
        fields_text(fields, NULL, cursor_slice(&value, len));
        cursor_take(&value, 1);
    }
    fields_close(fields, ']');
}

/* count:1, then a character set, by its first collation, and the collation chosen for it. */
static void show_collation_pairs(struct fields *fields, const char *name, struct cursor value)
{
    fields_open(fields, name, '[');
    for (cursor_take(&value, 1); cursor_left(&value);) {
        fields_open(fields, NULL, '{');
        show_collation(fields, "instead_of", &value, true);
        show_collation(fields, "collation", &value, true);
        fields_close(fields, '}');
    }
    fields_close(fields, ']');
}

static void show_var(struct fields *fields, const struct query_var *var, bool mariadb)
{
    struct cursor value = var->value;
    switch (var->code) {
    case QUERY_AUTO_INCREMENT:
        fields_number(fields, "auto_increment_increment", cursor_le(&value, 2));
        fields_number(fields, "auto_increment_offset", cursor_le(&value, 2));
        break;
    case QUERY_CHARSETS:
        show_collation(fields, "collation_client", &value, mariadb);
        show_collation(fields, "collation_connection", &value, mariadb);
        show_collation(fields, "collation_server", &value, mariadb);
        break;
    case QUERY_DB_COLLATION:
    case QUERY_UTF8MB4_COLLATION:
        show_collation(fields, var->name, &value, mariadb);
        break;
    case QUERY_INVOKER:
        fields_text(fields, "invoker_user", cursor_slice(&value, cursor_u8(&value)));
        fields_text(fields, "invoker_host", cursor_slice(&value, cursor_u8(&value)));
        break;
    case QUERY_UPDATED_DBS:
        show_databases(fields, var->name, value);
        break;
    case QUERY_MARIADB_GTID_FLAGS:
        fields_number(fields, var->name, cursor_u8(&value));
        if (cursor_left(&value))
            fields_number(fields, "start_alter_sequence", cursor_le(&value, 8));
        break;
    case QUERY_MARIADB_COLLATIONS:
        show_collation_pairs(fields, var->name, value);
        break;
    default:
        if (var->is_text)
            fields_text(fields, var->name, value);
        else
            fields_number(fields, var->name, cursor_le(&value, cursor_left(&value)));
    }
}

static void show_vars(struct fields *fields, struct cursor vars, bool mariadb)
{
    struct cursor unread = vars;
    fields_open(fields, "status", '{');
    for (struct query_var var; query_next_var(&vars, mariadb, &var); unread = vars)
        show_var(fields, &var, mariadb);
    if (cursor_left(&unread))
        fields_bytes(fields, "unknown", unread);
    fields_close(fields, '}');
}

static void show_sql(struct fields *fields, struct statement *statement)
{
    struct cursor logged =
        cursor_over(statement->sql, statement->sql_len); /* Parsing may mend it. */
    ddl_parse(statement, &(struct error){0});
    if (statement->kind == STATEMENT_ACCOUNT) {
        query_hide_secrets(statement);
        logged = cursor_over(statement->sql, statement->sql_len);
    }
    fields_text(fields, "sql", logged);
}

bool show_query(struct fields *fields, const struct log_format *format, const struct event *event,
                struct error *err)
{
    struct query query;
    if (!query_parse(event, &query, err))
        return false;
    fields_text(fields, "db", query.db);
    struct statement *statement = query_statement(event, &query, format, 0);
    show_sql(fields, statement);
    statement_free(statement);
    fields_number(fields, "thread_id", query.thread_id);
    fields_number(fields, "exec_time", query.seconds);
    fields_number(fields, "error_code", query.error_code);
    if (event->type == EVENT_EXECUTE_LOAD) { /* file_id:4 start:4 end:4 duplicates:1 */
        fields_number(fields, "file_id", cursor_le(&query.extra, 4));
        fields_number(fields, "file_name_start", cursor_le(&query.extra, 4));
        fields_number(fields, "file_name_end", cursor_le(&query.extra, 4));
        fields_number(fields, "duplicates", cursor_u8(&query.extra));
    }
    show_vars(fields, query.vars, format->mariadb);
    return !query.extra.failed || event_malformed(event, err);
}
