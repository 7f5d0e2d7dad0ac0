#include "format/keyed/maxwell_ddl.h"

#include "format/keyed/types.h"

static void put_column(struct buf *out, const struct column *column)
{
    const struct type *type = &column->type;
    buf_str(out, "{\"type\":\"");
    types_put_word(out, type);
    member_text(out, "\",\"name\":", column->name);
    if (type->kind == TYPE_INT || type->kind == TYPE_UINT)
        member_json(out, ",\"signed\":", type->kind == TYPE_INT ? "true" : "false");
    else if (type->kind == TYPE_TEXT || type->kind == TYPE_BINARY)
        member_text(out, ",\"charset\":", type->charset ? type->charset->name : "binary");
    else if (type->kind >= TYPE_DATETIME && type->kind <= TYPE_TIME)
        member_number(out, ",\"column-length\":", type->scale);
    for (size_t i = 0; i < type->label_count; i++) {
        buf_str(out, i ? "," : ",\"enum-values\":[");
        json_value_string(out, type->labels[i].text, type->labels[i].len);
    }
    buf_str(out, type->label_count ? "]}" : "}");
}

static void put_table(struct buf *out, const char *member, const struct table *table)
{
    struct arena arena = {0};
    const struct index *key = table->identity;
    buf_printf(out, ",\"%s\":", member);
    member_text(out, "{\"database\":", table->db);
    member_text(out, ",\"charset\":", types_charset_of(table->collation, &arena));
    member_text(out, ",\"table\":", table->name);
    buf_str(out, ",\"columns\":[");
    for (size_t i = 0; i < table->column_count; i++) {
        buf_str(out, i ? "," : "");
        put_column(out, &table->columns[i]);
    }
    buf_str(out, "],\"primary-key\":[");
    for (size_t i = 0; key && i < key->part_count; i++)
        member_text(out, i ? "," : "", table->columns[key->parts[i].column].name);
    buf_str(out, "]}");
    arena_free(&arena);
}

static void add(struct keyed *keyed, const struct change *change, const char *type,
                struct table_change tables, bool by_table, struct messages *list)
{
    struct buf *out = &list->bytes;
    struct message *message = keyed_add_ddl(keyed, change->statement, list);
    const struct table *table = tables.before ? tables.before : tables.after;
    message->db = table ? table->db : message->db;
    message->table = table ? table->name : NULL;
    const char *hashed = by_table && table ? table->name : message->db ? message->db : "";
    message->hash = message_hash_magnitude(message_hash_java(0, hashed, strlen(hashed)));
    size_t start = out->len;
    member_text(out, "{\"type\":", type);
    member_text(out, ",\"database\":", message->db);
    if (table)
        member_text(out, ",\"table\":", table->name);
    if (tables.before && tables.after)
        put_table(out, "old", tables.before);
    if (tables.after)
        put_table(out, "def", tables.after);
    member_number(out, ",\"ts\":", change->txn->time_us / 1000);
    member_sql(out, ",\"sql\":", change->statement);
    buf_char(out, '}');
    message->value = messages_since(list, start);
}

void maxwell_add_ddl(struct keyed *keyed, const struct change *change, bool by_table,
                     struct messages *list)
{
    static const char *const of_database[] = {"database-create", "database-alter", "database-drop"};
    const struct statement *statement = change->statement;
    if (statement->kind <= STATEMENT_DROP_DATABASE) {
        add(keyed, change, of_database[statement->kind], (struct table_change){0}, by_table, list);
        return;
    }
    for (size_t i = 0; statement->kind < STATEMENT_TRUNCATE && i < statement->change_count; i++) {
        struct table_change tables = statement->changes[i];
        add(keyed, change,
            !tables.before ? "table-create"
            : tables.after ? "table-alter"
                           : "table-drop",
            tables, by_table, list);
    }
}
