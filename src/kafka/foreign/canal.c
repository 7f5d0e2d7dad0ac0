/* Canal's flat message: the rows of one event, with every value as text. */
#include "kafka/foreign/foreign.h"

static bool read_outline(struct arena *arena, const struct json_node *root, struct outline *outline,
                         struct error *err)
{
    const struct json_node *types = json_member(root, "mysqlType");
    const struct json_node *key = json_member(root, "pkNames");
    const struct json_node *row = json_member(root, "data")->first;
    *outline =
        (struct outline){json_member_text(root, "database"), json_member_text(root, "table")};
    if (!outline->db || !outline->name || row->kind != JSON_NODE_OBJECT)
        return error_set(err, ERROR_CORRUPT, "a message of Canal's names no table, or has no row");
    for (const struct json_node *column = row->first; column; column = column->next)
        *ARENA_PUSH(arena, outline->columns, outline->column_count) = (struct sketch){
            column->name, json_member_text(types, column->name), .spelling = SPELLED_BY_CANAL};
    for (const struct json_node *part = key ? key->first : NULL; part; part = part->next) {
        if (part->text)
            *ARENA_PUSH(arena, outline->key, outline->key_count) = part->text;
    }
    return true;
}

bool foreign_read_canal(struct reading *reading, const struct json_node *root, struct error *err)
{
    static const char *const kinds[] = {
        [CHANGE_INSERT] = "INSERT", [CHANGE_UPDATE] = "UPDATE", [CHANGE_DELETE] = "DELETE"};
    const struct json_node *data = json_member(root, "data"), *old = json_member(root, "old");
    const struct json_node *sql = json_member(root, "sql"), *time = json_member(root, "es");
    const char *type = json_member_text(root, "type");
    if (!json_member(root, "id") || !type) {
        error_format(err, ERROR_UNSUPPORTED,
                     "the message is like Canal's, but has no id or no type");
        return error_hint(err, "dialects such as OMS's spell values differently, and are not read");
    }
    foreign_note_time(reading, time);
    if (!data || !data->first) { /* QUERY is also the text that comes before a statement's rows. */
        const char *is_ddl = json_member_text(root, "isDdl");
        if (sql && sql->text && sql->len &&
            (strcmp(type, "QUERY") != 0 || (is_ddl && *is_ddl == 't')))
            foreign_add_ddl(reading, json_member_text(root, "database"), sql->text, sql->len);
        return true;
    }
    enum change_kind kind = CHANGE_INSERT;
    while (kind < COUNT_OF(kinds) && strcmp(kinds[kind], type) != 0)
        kind++;
    if (kind == COUNT_OF(kinds))
        return error_set(err, ERROR_UNSUPPORTED, "a message of Canal's has rows of type %.40s",
                         type);
    struct outline outline;
    bool ok = read_outline(&reading->foreign->scratch, root, &outline, err);
    old = old ? old->first : NULL;
    for (const struct json_node *row = data->first; ok && row; row = row->next) {
        ok = foreign_add_row(reading, &outline, kind, row, kind == CHANGE_UPDATE ? old : NULL, row,
                             err);
        old = old ? old->next : NULL;
    }
    return ok;
}
