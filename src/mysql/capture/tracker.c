#include "mysql/capture/tracker.h"

#include "base/log.h"
#include "base/word.h"
#include "model/name.h"
#include "mysql/binlog/query.h"
#include "mysql/capture/lookahead.h"
#include "mysql/capture/temporary.h"
#include "mysql/capture/zone.h"
#include "mysql/ddl/ddl.h"
#include "mysql/ddl/fill.h"
#include "mysql/ddl/script.h"
#include "mysql/server/describe.h"
#include "mysql/takeover/history.h"

enum {
    MOST_PLANS = 50000,
    SHOWN_SQL_BYTES = 300,
};

static struct row_plan not_selected;

bool tracker_connect(struct tracker *tracker, struct error *err)
{
    const struct endpoint *source = tracker->request->source;
    if (tracker->conn && mysql_ping(tracker->conn->handle) == 0)
        return true;
    conn_close(tracker->conn);
    tracker->conn = source->path_count ? NULL : conn_open(source, 0, err);
    return tracker->conn || source->path_count;
}

bool tracker_open(struct tracker *tracker, const struct capture_request *request, struct error *err)
{
    *tracker = (struct tracker){.request = request, .ahead = lookahead_new()};
    if (request->catalog)
        catalog_merge(&tracker->catalog, request->catalog);
    if (!tracker_connect(tracker, err))
        return false;
    const struct conn *conn = tracker->conn;
    tracker->lower_case_names = conn ? conn->lower_case_names : 0;
    struct statement_context context = {
        .db = request->source->db,
        .mariadb = conn && conn->mariadb,
        .version = conn ? conn->version : 99999,
        .lower_case_names = tracker->lower_case_names,
        .explicit_timestamps = true,
    };
    const char *offsets = conn ? offset_path(request->from) : NULL;
    if (offsets && !offset_load(&tracker->takeover, offsets, err)) {
        if (!request->checkpoint) /* A job that is under way can do without the file. */
            return false;
        tracker->takeover.event = 0;
    }
    if (takeover_is_history(request->definitions))
        return request->checkpoint ||
               takeover_define(request->definitions, offsets ? &tracker->takeover : NULL, &context,
                               &tracker->supplied, err);
    return !request->definitions ||
           script_define(request->definitions, &context, &tracker->supplied, err);
}

static void drop_plans(struct tracker *tracker)
{
    for (size_t i = 0; i < tracker->plans.count; i++) {
        if (tracker->plans.entries[i].value != &not_selected)
            plan_free(tracker->plans.entries[i].value);
    }
    map_clear(&tracker->plans);
}

void tracker_trim(struct tracker *tracker)
{
    if (tracker->plans.count > MOST_PLANS)
        drop_plans(tracker);
}

void tracker_close(struct tracker *tracker)
{
    drop_plans(tracker);
    map_free(&tracker->plans);
    map_free(&tracker->touched);
    map_free(&tracker->temporaries);
    catalog_free(&tracker->catalog);
    catalog_free(&tracker->supplied);
    lookahead_free(tracker->ahead);
    place_free(&tracker->takeover.place);
    conn_close(tracker->conn);
    *tracker = (struct tracker){0};
}

static void record(const struct tracker *tracker, struct batch *batch, const char *db,
                   const char *name)
{
    if (batch && selection_has_database(tracker->request->selection, db))
        batch_add_edit(batch, &tracker->catalog, db, name);
}

/* Puts a copy of `model` into the catalogue under the given name. */
static const struct table *adopt(struct tracker *tracker, const struct table *model,
                                 struct name name, struct batch *batch)
{
    const struct table *old = catalog_find(&tracker->catalog, name.db, name.name);
    struct table *table = table_clone(model);
    table->id = old ? old->id : 0;
    table->db = arena_strdup(&table->arena, name.db);
    table->name = arena_strdup(&table->arena, name.name);
    catalog_adopt(&tracker->catalog, table);
    record(tracker, batch, table->db, table->name);
    return table;
}

/* What the user's file or the target says. The target speaks only for the time of the start. */
static const struct table *outside_definition(const struct tracker *tracker, struct name name,
                                              bool from_target)
{
    const struct capture_request *request = tracker->request;
    if (!from_target) {
        const struct table *table = catalog_find(&tracker->supplied, name.db, name.name);
        return table ? table : catalog_find(&tracker->supplied, SCRIPT_ANY_DATABASE, name.name);
    }
    bool stale = map_get_named(&tracker->touched, name.db, name.name) ||
                 map_get_named(&tracker->touched, name.db, "");
    return request->suggest && !stale ? request->suggest(request->context, name.db, name.name)
                                      : NULL;
}

/* Lets a statement work on a table that only the user or the target knows. */
static void seed_mentions(struct tracker *tracker, const struct statement *statement,
                          struct batch *batch)
{
    enum statement_kind kind = statement->kind;
    for (size_t i = 0; kind <= STATEMENT_INDEX && i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        struct name name = {mention->db, mention->name ? mention->name : ""};
        bool changed = mention->role == MENTION_SUBJECT || mention->role == MENTION_NEW_NAME ||
                       (mention->role == MENTION_DATABASE && kind == STATEMENT_DROP_DATABASE);
        bool exists = mention->role == MENTION_TEMPLATE ||
                      (mention->role == MENTION_SUBJECT && kind != STATEMENT_CREATE_TABLE);
        if (exists && !catalog_find(&tracker->catalog, name.db, name.name) &&
            !map_get_named(&tracker->touched, name.db, name.name)) {
            const struct table *model = outside_definition(tracker, name, false);
            model = model ? model : outside_definition(tracker, name, true);
            if (model)
                adopt(tracker, model, name, batch);
        }
        if (changed && (tracker->request->suggest || tracker->request->definitions))
            *map_slot_named(&tracker->touched, name.db, name.name) = tracker;
    }
}

/* A file does not say that its server folds names, but it shows when one table has two spellings.
 */
static bool notice_folding(struct tracker *tracker, struct name name, struct batch *batch)
{
    struct catalog *catalog = &tracker->catalog;
    if (!tracker->request->source->path_count || tracker->lower_case_names ||
        catalog_find(catalog, name.db, name.name))
        return false;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));) {
        if (name_equal(table->name, name.name) && name_equal(table->db, name.db))
            break;
    }
    if (!table)
        return false;
    log_info("%s.%s is also spelt %s.%s: taking the log to be from a server with "
             "lower_case_table_names=1",
             table->db, table->name, name.db, name.name);
    tracker->lower_case_names = 1;
    for (size_t at = 0, count = catalog->tables.count;
         (table = catalog_next(catalog, &at)) && at <= count;) {
        struct arena names = {0};
        adopt(tracker, table,
              (struct name){name_lower(table->db, &names), name_lower(table->name, &names)}, batch);
        arena_free(&names);
    }
    return true;
}

static bool shows_folding(struct tracker *tracker, const struct statement *statement,
                          struct batch *batch)
{
    const struct mention *first = statement->mentions;
    return statement->kind > STATEMENT_CREATE_TABLE && statement->kind <= STATEMENT_INDEX &&
           statement->mention_count && first->role == MENTION_SUBJECT &&
           notice_folding(tracker, (struct name){first->db, first->name}, batch);
}

/* A statement that cannot be followed leaves its tables unknown, to be read again or supplied. */
static void lose_track(struct tracker *tracker, struct statement *statement,
                       const struct error *why, struct batch *batch)
{
    statement->kind = STATEMENT_UNKNOWN;
    statement->problem = arena_strdup(&statement->arena, why->message);
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role != MENTION_SUBJECT && mention->role != MENTION_NEW_NAME)
            continue;
        if (batch && selection_has_table(tracker->request->selection, mention->db, mention->name))
            log_warn("lost track of %s.%s: %s, in: %.*s", mention->db, mention->name, why->message,
                     SHOWN_SQL_BYTES, statement->sql);
        catalog_remove(&tracker->catalog, mention->db, mention->name);
        record(tracker, batch, mention->db, mention->name);
    }
}

static void record_effects(const struct tracker *tracker, const struct statement *statement,
                           struct batch *batch)
{
    for (size_t i = 0; i < statement->change_count; i++) {
        const struct table *before = statement->changes[i].before,
                           *after = statement->changes[i].after;
        if (before && before != after)
            record(tracker, batch, before->db, before->name);
        if (after && before != after)
            record(tracker, batch, after->db, after->name);
    }
    for (size_t i = 0; statement->kind <= STATEMENT_INDEX && i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_DATABASE || mention->role == MENTION_NEW_NAME)
            record(tracker, batch, mention->db, mention->name);
    }
}

struct statement *tracker_follow(struct tracker *tracker, const struct event *event,
                                 const struct log_format *format, struct batch *batch,
                                 struct error *err)
{
    struct query query;
    if (!query_parse(event, &query, err))
        return NULL;
    struct statement *statement = NULL;
    struct error why;
    bool followed;
    do {
        statement_free(statement);
        statement = query_statement(event, &query, format, tracker->lower_case_names);
        followed = ddl_parse(statement, &why);
    } while (followed && shows_folding(tracker, statement, batch));

    if (followed && event->flags & EVENT_FLAG_THREAD_SPECIFIC &&
        temporary_follow(&tracker->temporaries, query.thread_id, statement))
        return statement;
    if (followed) {
        seed_mentions(tracker, statement, batch);
        followed = ddl_apply(statement, &tracker->catalog, &why);
    }
    statement->fill = fill_of(statement);
    if (followed)
        record_effects(tracker, statement, batch);
    else
        lose_track(tracker, statement, &why, batch);
    if (statement->change_count || statement->kind <= STATEMENT_INDEX || !followed)
        drop_plans(tracker);
    if (statement->kind == STATEMENT_ACCOUNT)
        query_hide_secrets(statement);
    if (batch && zone_is_unsettled(statement) && !tracker->request->source->path_count &&
        !(tracker_connect(tracker, err) && zone_settle(tracker->conn, statement, err))) {
        statement_free(statement);
        return NULL;
    }
    return statement;
}

bool tracker_pass_over(void *tracker, struct reader *reader, struct error *err)
{
    struct group_body *body = &reader->grouper.group.body;
    struct group_cursor at = {0};
    for (struct event event = {.type = EVENT_QUERY}; body->has_statements && event.type;) {
        if (!group_next(body, &at, &event, err))
            return false;
        if (event.type != EVENT_QUERY)
            continue;
        struct statement *statement =
            tracker_follow(tracker, &event, &reader->feed->format, NULL, err);
        if (!statement)
            return false;
        statement_free(statement);
    }
    return true;
}

/* Adds today's definitions of all that no DDL has touched since the start. */
static void keep_unchanged(struct tracker *tracker, const struct catalog *today, bool with_tables)
{
    for (size_t i = 0; i < today->databases.count; i++) {
        const struct map_entry *db = &today->databases.entries[i];
        if (lookahead_outlook(tracker->ahead, NULL, db->key, NULL) == OUTLOOK_SAME)
            catalog_set_database(&tracker->catalog, db->key, db->value);
    }
    const struct table *table;
    for (size_t at = 0; with_tables && (table = catalog_next(today, &at));) {
        if (lookahead_outlook(tracker->ahead, NULL, table->db, table->name) == OUTLOOK_SAME)
            adopt(tracker, table, (struct name){table->db, table->name}, NULL);
    }
}

/* Follows the DDL before the start: from a stored history if there is one, else within its file. */
static bool recall_past(struct tracker *tracker, const struct start *start, struct error *err)
{
    const struct capture_request *request = tracker->request;
    struct buf text = {0};
    place_put(&text, &start->place);
    char *stored = request->recall
                       ? request->recall(request->context, buf_text(&text), &tracker->catalog)
                       : NULL;
    buf_free(&text);
    struct start from = start_of_file(tracker->conn, start->place.at.file);
    bool ok = !stored || place_parse(&from.place, stored, err);
    from.by_file = !stored;
    if (ok && (stored || from.place.at.file[0]) && !place_contains(&from.place, &start->place)) {
        struct reader reader;
        struct bound until = {BOUND_PLACE, start->place};
        ok = start_look(&reader, tracker->conn, &from, KEEP_STATEMENTS, err) &&
             bound_seek(&until, &reader, tracker_pass_over, tracker, err);
        reader_close(&reader);
    }
    if (!ok && err->kind == ERROR_PURGED) { /* The history ends where the log is gone. */
        catalog_free(&tracker->catalog);
        ok = true;
    }
    place_free(&from.place);
    map_clear(&tracker->touched);
    free(stored);
    return ok;
}

bool tracker_begin_at(struct tracker *tracker, const struct start *start, struct error *err)
{
    struct inventory today = {0};
    bool ok = describe_inventory(tracker->conn, tracker->request->selection, &today, err) &&
              lookahead_update(tracker->ahead, tracker->conn, start, err);
    if (ok && lookahead_concerns(tracker->ahead, tracker->request->selection)) {
        keep_unchanged(tracker, &today.catalog, false);
        ok = recall_past(tracker, start, err);
    }
    if (ok)
        keep_unchanged(tracker, &today.catalog, true);
    /* Debezium's history knows how each column was spelt, on which its messages depend. */
    const struct table *table;
    for (size_t at = 0; ok && tracker->takeover.place.at.file[0] &&
                        (table = catalog_next(&tracker->supplied, &at));) {
        if (takeover_is_history(tracker->request->definitions) &&
            selection_has_table(tracker->request->selection, table->db, table->name))
            adopt(tracker, table, (struct name){table->db, table->name}, NULL);
    }
    inventory_free(&today);
    return ok;
}

/* Reads a table from the server into `today`, and tells how far that holds for the reader's place.
 */
static bool ask_server(struct tracker *tracker, struct name name, const struct reader *reader,
                       struct catalog *today, enum outlook *outlook, struct error *err)
{
    struct start here = {reader->place};
    struct log_pos pos = reader->feed->at;
    *outlook = lookahead_outlook(tracker->ahead, &pos, name.db, name.name);
    if (*outlook == OUTLOOK_DIFFERENT || tracker->request->source->path_count)
        return true;
    if (!tracker_connect(tracker, err) ||
        (!describe_table(tracker->conn, name, today, NULL, err) && !conn_was_refused(err)) ||
        !lookahead_update(tracker->ahead, tracker->conn, &here, err))
        return false;
    *outlook = lookahead_outlook(tracker->ahead, &pos, name.db, name.name);
    return true;
}

/* Tries one definition, and makes it the catalogue's if it fits and is to `last`. */
static struct row_plan *try_definition(struct tracker *tracker, const struct table_map *map,
                                       const struct table *model, bool lasts, struct batch *batch,
                                       struct error *mismatch)
{
    struct row_plan *plan = model ? plan_new(map, model, mismatch) : NULL;
    if (!plan || !lasts)
        return plan;
    plan_free(plan);
    return plan_new(map,
                    adopt(tracker, model, (struct name){map->table->db, map->table->name}, batch),
                    mismatch);
}

static struct row_plan *plan_from_log(const struct table_map *map, struct error *err)
{
    const struct table *table = map->table;
    bool knows_all = true;
    for (size_t i = 0; i < table->column_count; i++) {
        enum type_kind kind = table->columns[i].type.kind;
        knows_all &= kind == TYPE_INT ? map->columns[i].knows_sign
                                      : kind != TYPE_TEXT || map->columns[i].knows_charset;
    }
    if (!map->has_names)
        log_warn_once(
            "the definition that %s.%s had then is not known, so its columns are called @1, @2 and "
            "so on%s; --define FILE supplies it",
            table->db, table->name,
            knows_all
                ? ""
                : ", integers count as signed, and strings that are not UTF-8 are shown in Base64");
    return plan_new(map, table, err);
}

static struct row_plan *find_plan(struct tracker *tracker, const struct table_map *map,
                                  const struct reader *reader, struct batch *batch,
                                  struct error *err)
{
    const struct capture_request *request = tracker->request;
    struct name name = {map->table->db, map->table->name};
    notice_folding(tracker, name, batch);
    const struct table *known = catalog_find(&tracker->catalog, name.db, name.name);
    struct error mismatch = {0}, other;
    struct row_plan *plan = try_definition(tracker, map, known, false, batch, &mismatch);
    if (!plan)
        plan = try_definition(tracker, map, outside_definition(tracker, name, false), true, batch,
                              &mismatch);
    bool rereads = request->reread &&
                   patterns_match(request->reread, name.db, name.name, request->selection->fold);
    if (!plan && (!known || rereads)) {
        struct catalog today = {0};
        enum outlook outlook;
        bool ok = ask_server(tracker, name, reader, &today, &outlook, err);
        const struct table *table = catalog_find(&today, name.db, name.name);
        if (ok && outlook != OUTLOOK_DIFFERENT)
            plan = try_definition(tracker, map, table, outlook == OUTLOOK_SAME, batch,
                                  outlook == OUTLOOK_SAME ? &mismatch : &other);
        catalog_free(&today);
        if (!ok)
            return NULL;
    }
    if (!plan && !known)
        plan = try_definition(tracker, map, outside_definition(tracker, name, true), true, batch,
                              &other);
    if (plan)
        return plan;
    if (!mismatch.kind || (rereads && map->has_names))
        return plan_from_log(map, err);
    error_format(err, ERROR_DRIFT, "the rows of %s.%s do not fit its definition: %s", name.db,
                 name.name, mismatch.message);
    struct word word = word_of("%n.%n", name.db, name.name);
    error_advise(err,
                 "its schema changed by DDL that is not in the log. Run again with --reread %s "
                 "to read it "
                 "from the server, --define FILE to supply the CREATE TABLE of that time, or "
                 "--park %s to carry on without it",
                 word.text, word.text);
    return NULL;
}

static bool is_selected(const struct tracker *tracker, struct cursor db, struct cursor name)
{
    char *db_text = mem_strndup((const char *)db.at, cursor_left(&db));
    char *name_text = mem_strndup((const char *)name.at, cursor_left(&name));
    bool selected = selection_has_table(tracker->request->selection, db_text, name_text);
    free(db_text);
    free(name_text);
    return selected;
}

bool tracker_plan(struct tracker *tracker, const struct event *event, const struct reader *reader,
                  struct batch *batch, const struct row_plan **plan, struct error *err)
{
    size_t len = cursor_left(&event->body);
    struct row_plan *found = map_get(&tracker->plans, event->body.at, len);
    if (!found) {
        uint64_t id;
        struct cursor db, name;
        struct table_map map;
        if (!table_map_peek(event, &id, &db, &name, err))
            return false;
        if (!is_selected(tracker, db, name)) {
            found = &not_selected;
        } else if (table_map_parse(event, reader->feed->format.mariadb, &map, err)) {
            map.may_lack_virtual = reader->grouper.group.is_oceanbase;
            found = find_plan(tracker, &map, reader, batch, err);
            table_unref(map.table);
        }
        if (!found)
            return false;
        *map_slot(&tracker->plans, event->body.at, len) = found;
    }
    *plan = found == &not_selected ? NULL : found;
    return true;
}
