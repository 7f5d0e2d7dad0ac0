#include "mysql/capture/lookahead.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/binlog/query.h"
#include "mysql/ddl/ddl.h"
#include "mysql/server/log.h"

enum {
    QUIET_MS = 3000
};

/* Where the last statements on one name end. */
struct mark {
    const char *db, *name;
    struct log_pos *any, *reshaping;
};

struct lookahead {
    struct arena arena;
    struct map marks; /* A database has the name "". */
    struct start read_to;
    bool started;
    unsigned lower_case_names;
};

struct lookahead *lookahead_new(void)
{
    return mem_alloc(1, sizeof(struct lookahead));
}

void lookahead_free(struct lookahead *ahead)
{
    if (!ahead)
        return;
    arena_free(&ahead->arena);
    map_free(&ahead->marks);
    place_free(&ahead->read_to.place);
    free(ahead);
}

static void set_mark(struct lookahead *ahead, const char *db, const char *name, bool reshapes,
                     const struct log_pos *end)
{
    struct arena *arena = &ahead->arena;
    void **slot = map_slot_named(&ahead->marks, db, name);
    if (!*slot) {
        struct mark first = {arena_strdup(arena, db), arena_strdup(arena, name),
                             arena_alloc(arena, sizeof *end)};
        *slot = arena_copy(arena, &first, sizeof first);
    }
    struct mark *mark = *slot;
    *mark->any = *end;
    if (reshapes && !mark->reshaping)
        mark->reshaping = arena_alloc(arena, sizeof *end);
    if (reshapes)
        *mark->reshaping = *end;
}

static void note_statement(struct lookahead *ahead, const struct statement *statement,
                           const struct log_pos *end)
{
    enum statement_kind kind = statement->kind;
    if ((kind > STATEMENT_INDEX && statement->keeps_columns) || kind == STATEMENT_TRUNCATE)
        return;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_DATABASE)
            set_mark(ahead, mention->db, "", kind == STATEMENT_DROP_DATABASE, end);
        else if (mention->role == MENTION_SUBJECT || mention->role == MENTION_NEW_NAME ||
                 mention->role == MENTION_PARTNER)
            set_mark(ahead, mention->db, mention->name, !statement->keeps_columns, end);
    }
}

static bool note_group(struct lookahead *ahead, struct reader *reader, struct error *err)
{
    struct group_cursor at = {0};
    for (struct event event;;) {
        struct query query;
        if (!group_next(&reader->grouper.group.body, &at, &event, err) ||
            (event.type && !query_parse(&event, &query, err)))
            return false;
        if (!event.type)
            return true;
        struct statement *statement =
            query_statement(&event, &query, &reader->feed->format, ahead->lower_case_names);
        struct error unparsed; /* It still names its subjects. */
        ddl_parse(statement, &unparsed);
        note_statement(ahead, statement, &reader->feed->at);
        statement_free(statement);
    }
}

static bool read_on(struct lookahead *ahead, struct conn *conn, struct error *err)
{
    struct reader reader;
    int64_t speak_ms = clock_steady_ms() + QUIET_MS;
    bool ok = start_look(&reader, conn, &ahead->read_to, KEEP_STATEMENTS, err);
    while (ok && (ok = reader_next(&reader, err)) && reader.step != STEP_END) {
        if (reader.step == STEP_GROUP) {
            ok = note_group(ahead, &reader, err);
        } else if (clock_steady_ms() > speak_ms) {
            log_info("looking for later DDL in %s", reader.feed->at.file);
            speak_ms = clock_steady_ms() + QUIET_MS;
        }
        reader_accept(&reader);
    }
    if (ok)
        place_copy(&ahead->read_to.place, &reader.place);
    reader_close(&reader);
    return ok;
}

static bool has_reached(const struct place *place, const struct place *end)
{
    return place_contains(place, end) &&
           (!place->has_gtids || gtid_set_contains(&place->gtids, &end->gtids));
}

bool lookahead_update(struct lookahead *ahead, struct conn *conn, const struct start *from,
                      struct error *err)
{
    if (!ahead->started) {
        place_copy(&ahead->read_to.place, &from->place);
        ahead->read_to.by_file = from->by_file;
        ahead->lower_case_names = conn->lower_case_names;
        ahead->started = true;
    }
    const struct place *read_to = &ahead->read_to.place;
    struct place end = {0};
    bool ok = log_find_end(conn, &end, err);
    /* KILL QUERY ends a dump just as the log's end does, so ask again for as long as more comes. */
    for (bool more = ok && !has_reached(read_to, &end); more;) {
        struct log_pos before = read_to->at;
        ok = read_on(ahead, conn, err);
        more = ok && !log_pos_reached(&read_to->at, &end.at) && !has_reached(read_to, &end) &&
               read_to->at.file[0] && !log_pos_reached(&before, &read_to->at);
    }
    place_free(&end);
    return ok;
}

static bool is_after(const struct log_pos *end, const struct log_pos *pos)
{
    return end && (!pos || !log_pos_reached(pos, end));
}

enum outlook lookahead_outlook(const struct lookahead *ahead, const struct log_pos *pos,
                               const char *db, const char *name)
{
    const struct mark *of_db = map_get_named(&ahead->marks, db, "");
    if (of_db && is_after(name ? of_db->reshaping : of_db->any, pos))
        return OUTLOOK_DIFFERENT;
    const struct mark *mark = name ? map_get_named(&ahead->marks, db, name) : NULL;
    if (!mark || !is_after(mark->any, pos))
        return OUTLOOK_SAME;
    return is_after(mark->reshaping, pos) ? OUTLOOK_DIFFERENT : OUTLOOK_SAME_COLUMNS;
}

bool lookahead_concerns(const struct lookahead *ahead, const struct selection *selection)
{
    for (size_t i = 0; i < ahead->marks.count; i++) {
        const struct mark *mark = ahead->marks.entries[i].value;
        if (selection_has_database(selection, mark->db))
            return true;
    }
    return false;
}
