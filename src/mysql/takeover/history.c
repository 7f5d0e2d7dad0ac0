#include "mysql/takeover/history.h"

#include "mysql/ddl/ddl.h"

bool takeover_is_history(const char *text)
{
    return text && text[strspn(text, " \t\r\n")] == '{';
}

/* A statement's record has the GTIDs before it, but the offset in the file after it. */
static bool comes_before(const struct offset *record, const struct json_node *position,
                         const struct offset *offset)
{
    const struct place *own = &record->place, *start = offset ? &offset->place : NULL;
    if (!start)
        return true;
    if (!own->has_gtids || !start->has_gtids)
        return log_pos_reached(&start->at, &own->at);
    return gtid_set_contains(&start->gtids, &own->gtids) &&
           (json_member(position, "snapshot") || !gtid_set_contains(&own->gtids, &start->gtids));
}

/* As in the log, a statement that cannot be followed leaves its tables unknown. */
static void follow(const struct json_node *ddl, const struct statement_context *context,
                   struct catalog *catalog)
{
    struct statement *statement = statement_new(ddl->text, ddl->len, context);
    struct error ignored;
    bool followed = ddl_parse(statement, &ignored) && ddl_apply(statement, catalog, &ignored);
    for (size_t i = 0; !followed && i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_SUBJECT || mention->role == MENTION_NEW_NAME)
            catalog_remove(catalog, mention->db, mention->name);
    }
    statement_free(statement);
}

static bool read_record(const struct json_node *record, const struct offset *offset,
                        struct statement_context context, struct catalog *catalog,
                        struct error *err)
{
    const struct json_node *position = json_member(record, "position"),
                           *ddl = json_member(record, "ddl");
    struct offset own = {0};
    bool ok = offset_read(&own, position, err);
    context.db = json_member_text(record, "databaseName");
    context.db = context.db && *context.db ? context.db : NULL;
    if (ok && ddl && ddl->text && comes_before(&own, position, offset))
        follow(ddl, &context, catalog);
    place_free(&own.place);
    return ok;
}

bool takeover_define(const char *history, const struct offset *offset,
                     const struct statement_context *context, struct catalog *catalog,
                     struct error *err)
{
    struct arena arena = {0};
    bool ok = true;
    for (const char *at = history; ok && *(at += strspn(at, " \t\r\n")); arena_reset(&arena)) {
        /* In its topic a record is indented over many lines, and ends with the first bare brace. */
        const char *end = strchrnul(at, '\n');
        if (at + 1 + strspn(at + 1, " \r") == end)
            end = (end = strstr(at, "\n}")) ? end + 2 : at + strlen(at);
        const struct json_node *record = json_read(&arena, at, (size_t)(end - at), err);
        ok = (record && read_record(record, offset, *context, catalog, err)) ||
             error_wrap(err, "--define: Debezium's schema history, at byte %td", at - history);
        at = end;
    }
    arena_free(&arena);
    if (!ok)
        err->kind = ERROR_USAGE;
    return ok;
}
