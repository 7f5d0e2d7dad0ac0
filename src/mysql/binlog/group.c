/*
 * A transaction is an optional GTID, then either one statement, or BEGIN (MariaDB's GTID stands
 * for it) up to an XID, a COMMIT or ROLLBACK statement, or an XA_PREPARE:
 *
 *     one_phase:1 format:4 gtrid_len:4 bqual_len:4 gtrid bqual
 */
#include "mysql/binlog/group.h"

#include "base/clock.h"
#include "model/name.h"
#include "mysql/binlog/query.h"
#include "mysql/binlog/rows.h"
#include "sql/lexer.h"

struct undone_range {
    uint64_t from, to;
};

struct savepoint {
    char *name;
    uint64_t offset;
};

/* What stands before each body in the spill. */
struct record {
    uint64_t offset;
    uint32_t size, time;
    uint16_t flags;
    uint8_t type, fixed_bytes, in_transaction, padding[3];
};

static void body_free(struct group_body *body)
{
    spill_free(&body->events);
    free(body->undone);
    *body = (struct group_body){0};
}

static void drop_savepoints(struct grouper *grouper, size_t kept)
{
    while (grouper->savepoint_count > kept)
        free(grouper->savepoints[--grouper->savepoint_count].name);
}

/* Replaces the prepared body in `slot`, if there is one. */
static void set_prepared(void **slot, struct group_body *body)
{
    if (*slot)
        body_free(*slot);
    free(*slot);
    *slot = body;
}

void grouper_free(struct grouper *grouper)
{
    for (size_t i = 0; i < grouper->prepared.count; i++)
        set_prepared(&grouper->prepared.entries[i].value, NULL);
    map_free(&grouper->prepared);
    drop_savepoints(grouper, 0);
    free(grouper->savepoints);
    body_free(&grouper->group.body);
    free(grouper->group.missing_xid);
    unpacker_free(&grouper->unpacker);
    *grouper = (struct grouper){0};
}

static void open_group(struct grouper *grouper, const struct event *event)
{
    if (grouper->open)
        return;
    struct group *group = &grouper->group;
    spill_clear(&group->body.events);
    group->body.undone_count = 0;
    group->body.has_rows = group->body.has_statements = false;
    group->gtid.kind = GTID_NONE;
    group->is_oceanbase = false;
    group->start = event->offset;
    group->server_id = event->server_id;
    group->thread_id = 0;
    group->xid = group->event_count = group->marked_offset = 0;
    mem_replace(&group->missing_xid, NULL);
    drop_savepoints(grouper, 0);
    grouper->open = true;
    grouper->begun = grouper->exact_time = grouper->ignores_statement = false;
}

static bool finish(struct grouper *grouper, const struct event *event)
{
    if (!grouper->exact_time)
        grouper->group.time_us = (int64_t)event->time * US_PER_SECOND;
    grouper->open = false;
    grouper->complete = true;
    return true;
}

static bool keep(struct grouper *grouper, const struct event *event, struct error *err)
{
    struct record record = {event->offset, (uint32_t)cursor_left(&event->body),
                            event->time,   event->flags,
                            event->type,   event->fixed_bytes,
                            grouper->begun};
    return spill_add(&grouper->group.body.events, &record, sizeof record, event->body.at,
                     record.size, err);
}

static void undo_from(struct group_body *body, uint64_t offset)
{
    while (body->undone_count && body->undone[body->undone_count - 1].from >= offset)
        body->undone_count--;
    *ARRAY_PUSH(body->undone, body->undone_count) =
        (struct undone_range){offset, spill_size(&body->events)};
}

/*
 * Gives the number of savepoints up to the one meant, or 0. Servers ignore accents in these names,
 * so one that differs only where there is an accent may have replaced an exact match before it.
 */
static size_t find_savepoint(const struct grouper *grouper, const char *name)
{
    size_t found = 0;
    for (size_t count = grouper->savepoint_count; count; count--) {
        const char *other = grouper->savepoints[count - 1].name;
        if (!name_resembles(other, name))
            continue;
        if (!found && name_equal(other, name))
            return count;
        if (found && !name_equal(other, grouper->savepoints[found - 1].name))
            return 0;
        found = found ? found : count;
    }
    return found;
}

static bool on_savepoint(struct grouper *grouper, const struct lexer *lexer, bool rolls_back,
                         struct error *err)
{
    struct arena arena = {0};
    struct savepoint point = {mem_strdup(lexer_value(lexer, &arena, NULL)),
                              spill_size(&grouper->group.body.events)};
    arena_free(&arena);
    if (!rolls_back) {
        *ARRAY_PUSH(grouper->savepoints, grouper->savepoint_count) = point;
        return true;
    }
    size_t count = find_savepoint(grouper, point.name);
    if (count) {
        undo_from(&grouper->group.body, grouper->savepoints[count - 1].offset);
        drop_savepoints(grouper, count);
    } else {
        error_format(err, ERROR_UNSUPPORTED, "cannot tell which savepoint %s is", point.name);
        error_advise(err, "start after this transaction, and copy its tables again");
    }
    free(point.name);
    return count > 0;
}

/* An xid is known by the text that XA COMMIT gives it, less the letter case. */
static char *xid_text(struct cursor gtrid, struct cursor bqual, uint32_t format)
{
    struct buf text = {0};
    for (struct cursor *part = &gtrid; part; part = part == &gtrid ? &bqual : NULL) {
        buf_str(&text, "X'");
        while (cursor_left(part))
            buf_printf(&text, "%02x", cursor_u8(part));
        buf_str(&text, "',");
    }
    buf_u64(&text, format);
    return buf_take(&text);
}

static bool on_xa_prepare(struct grouper *grouper, const struct event *event, struct error *err)
{
    struct cursor cur = event->body;
    bool one_phase = cursor_u8(&cur);
    uint32_t format = (uint32_t)cursor_le(&cur, 4);
    size_t gtrid_len = cursor_le(&cur, 4), bqual_len = cursor_le(&cur, 4);
    struct cursor gtrid = cursor_slice(&cur, gtrid_len), bqual = cursor_slice(&cur, bqual_len);
    if (cur.failed)
        return event_malformed(event, err);
    if (!one_phase) {
        char *xid = xid_text(gtrid, bqual, format);
        struct group_body *held = mem_alloc(1, sizeof *held);
        *held = grouper->group.body;
        grouper->group.body = (struct group_body){0};
        set_prepared(map_slot(&grouper->prepared, xid, strlen(xid)), held);
        free(xid);
    }
    return finish(grouper, event);
}

/* Removal leaves the key behind, so the map is built anew when it is mostly dead. */
static void compact_prepared(struct map *prepared)
{
    enum {
        CHECK_EVERY = 4096
    };
    if (prepared->count % CHECK_EVERY)
        return;
    struct map live = {0};
    for (size_t i = 0; i < prepared->count; i++) {
        const struct map_entry *entry = &prepared->entries[i];
        if (entry->value)
            *map_slot(&live, entry->key, entry->key_len) = entry->value;
    }
    map_free(prepared);
    *prepared = live;
}

/* Makes the prepared rows, if they are here, those of the group that commits them. */
static void release_prepared(struct grouper *grouper)
{
    struct group *group = &grouper->group;
    void **slot = map_slot(&grouper->prepared, group->missing_xid, strlen(group->missing_xid));
    if (!*slot)
        return;
    body_free(&group->body);
    group->body = *(struct group_body *)*slot;
    free(*slot);
    *slot = NULL;
    mem_replace(&group->missing_xid, NULL);
}

void grouper_adopt_prepared(struct grouper *grouper, struct grouper *earlier)
{
    for (size_t i = 0; i < earlier->prepared.count; i++) {
        struct map_entry *entry = &earlier->prepared.entries[i];
        if (entry->value && !map_get(&grouper->prepared, entry->key, entry->key_len)) {
            *map_slot(&grouper->prepared, entry->key, entry->key_len) = entry->value;
            entry->value = NULL;
        }
    }
    if (grouper->group.missing_xid)
        release_prepared(grouper);
}

static bool on_xa_decision(struct grouper *grouper, const struct event *event, struct lexer *lexer,
                           bool commits, struct error *err)
{
    struct arena arena = {0};
    struct cursor parts[2];
    bool ok = true;
    for (size_t i = 0; i < 2; i++) {
        size_t len;
        const char *bytes = lexer_value(lexer, &arena, &len);
        parts[i] = cursor_over(bytes, len);
        ok = ok && lexer->token.kind == TOKEN_HEX;
        lexer_next(lexer);
        ok = ok && lexer_accept(lexer, ",");
    }
    uint32_t format = (uint32_t)strtoull(lexer_value(lexer, &arena, NULL), NULL, 10);
    char *xid = xid_text(parts[0], parts[1], format);
    arena_free(&arena);
    if (commits) {
        grouper->group.missing_xid = xid;
        release_prepared(grouper);
    } else {
        set_prepared(map_slot(&grouper->prepared, xid, strlen(xid)), NULL);
        free(xid);
    }
    compact_prepared(&grouper->prepared);
    return ok ? finish(grouper, event) : event_malformed(event, err);
}

static bool text_is(const struct cursor *text, const char *word)
{
    return cursor_left(text) == strlen(word) && memcmp(text->at, word, strlen(word)) == 0;
}

static bool on_statement(struct grouper *grouper, const struct event *event,
                         const struct query *query, struct error *err)
{
    static const char opener[] = " START TRANSACTION"; /* Ends a logged CREATE ... SELECT. */
    size_t opener_len = strlen(opener);
    if (cursor_left(&query->text) > opener_len &&
        memcmp(query->text.end - opener_len, opener, opener_len) == 0 &&
        memcmp(query->text.at, "CREATE TABLE", strlen("CREATE TABLE")) == 0)
        grouper->begun = true;
    if (!grouper->ignores_statement) {
        grouper->group.body.has_statements = true;
        if (!keep(grouper, event, err))
            return false;
    }
    if (grouper->begun)
        return true;
    struct event ended = *event; /* A statement's time is that of its start. */
    if (query->seconds < 30 * 86400)
        ended.time += query->seconds;
    return finish(grouper, &ended);
}

static bool on_query(struct grouper *grouper, const struct event *event, struct error *err)
{
    struct query query;
    if (!query_parse(event, &query, err))
        return false;
    grouper->group.thread_id = query.thread_id;
    if (text_is(&query.text, "BEGIN")) {
        if (grouper->begun)
            return error_set(err, ERROR_CORRUPT, "a transaction begins inside another");
        grouper->begun = true;
        return true;
    }
    /* The server writes these itself; only a savepoint's name may be in either kind of quotes. */
    struct lexer lexer = lexer_over((const char *)query.text.at, cursor_left(&query.text),
                                    (struct lexer_rules){.ansi_quotes = true});
    if (lexer_accept(&lexer, "COMMIT"))
        return finish(grouper, event);
    if (lexer_accept(&lexer, "SAVEPOINT"))
        return on_savepoint(grouper, &lexer, false, err);
    if (lexer_accept(&lexer, "ROLLBACK TO SAVEPOINT|ROLLBACK TO"))
        return on_savepoint(grouper, &lexer, true, err);
    if (lexer_accept(&lexer, "ROLLBACK")) {
        undo_from(&grouper->group.body, 0);
        return finish(grouper, event);
    }
    if (lexer_accept(&lexer, "XA START|XA END")) {
        grouper->begun = true;
        return true;
    }
    bool commits = lexer_accept(&lexer, "XA COMMIT");
    if (commits || lexer_accept(&lexer, "XA ROLLBACK"))
        return on_xa_decision(grouper, event, &lexer, commits, err);
    return on_statement(grouper, event, &query, err);
}

static bool on_gtid(struct grouper *grouper, const struct event *event, struct error *err)
{
    struct gtid_event opener;
    if (!gtid_event_parse(event, &opener, err))
        return false;
    if (grouper->open)
        return error_set(err, ERROR_CORRUPT, "the transaction before this one never ends");
    open_group(grouper, event);
    grouper->group.gtid = opener.gtid;
    grouper->group.is_oceanbase = opener.is_oceanbase;
    grouper->group.time_us = opener.commit_time_us;
    grouper->exact_time = opener.commit_time_us != 0;
    if (opener.gtid.kind == GTID_MARIADB) {
        grouper->begun = !(opener.flags & MARIADB_STANDALONE);
        grouper->ignores_statement =
            opener.extra_flags & (MARIADB_ALTER_STARTED | MARIADB_ALTER_REVERTED);
    }
    return true;
}

static bool on_rows(struct grouper *grouper, const struct event *event, struct error *err)
{
    grouper->group.body.has_rows = true;
    if (grouper->filter == KEEP_ALL && !keep(grouper, event, err))
        return false;
    if (grouper->begun || event->type == EVENT_TABLE_MAP)
        return true;
    struct rows_event rows; /* Old servers log a non-transactional statement with no BEGIN. */
    return rows_parse(event, &rows, err) &&
           (!(rows.flags & ROWS_STATEMENT_END) || finish(grouper, event));
}

static bool on_other(const struct event *event, struct error *err)
{
    if (event->type == EVENT_INCIDENT) {
        error_format(err, ERROR_PURGED, "the server logged an incident: changes are missing here");
        return error_hint(err, "the tables must be copied again: run migrate with --recopy '*.*'");
    }
    if (event->flags & EVENT_FLAG_IGNORABLE)
        return true;
    if (event->type == EVENT_START_ENCRYPTION) {
        error_format(err, ERROR_UNSUPPORTED, "the file is encrypted");
        return error_hint(err, "read it through its server, as mysql://HOST --from FILE:4");
    }
    return event_type_name(event->type) ||
           error_set(err, ERROR_UNSUPPORTED, "an event of the unknown type %u may hold changes",
                     event->type);
}

static bool on_plain(struct grouper *grouper, const struct event *event, struct error *err)
{
    if (event_is_rows(event->type) || event->type == EVENT_TABLE_MAP) {
        open_group(grouper, event);
        return on_rows(grouper, event, err);
    }
    switch (event->type) {
    case EVENT_GTID:
    case EVENT_ANONYMOUS_GTID:
    case EVENT_TAGGED_GTID:
    case EVENT_MARIADB_GTID:
        return on_gtid(grouper, event, err);
    case EVENT_QUERY:
    case EVENT_EXECUTE_LOAD:
        open_group(grouper, event);
        return on_query(grouper, event, err);
    case EVENT_XID:
        open_group(grouper, event);
        grouper->group.xid = cursor_le(&(struct cursor){event->body.at, event->body.end}, 8);
        return finish(grouper, event);
    case EVENT_XA_PREPARE:
        open_group(grouper, event);
        return on_xa_prepare(grouper, event, err);
    default:
        return on_other(event, err);
    }
}

static bool on_payload(struct grouper *grouper, const struct log_format *format,
                       const struct event *event, struct error *err)
{
    struct payload_head head;
    if (!unpack_payload_open(&grouper->unpacker, event, &head, err))
        return false;
    for (struct event inner = {.offset = event->offset};;) {
        if (!unpack_payload_next(&grouper->unpacker, format, &inner, err))
            return false;
        if (!inner.type != grouper->complete) /* It holds one transaction, and all of it. */
            return event_malformed(event, err);
        if (!inner.type)
            return true;
        if (!on_plain(grouper, &inner, err))
            return false;
    }
}

bool grouper_feed(struct grouper *grouper, const struct log_format *format,
                  const struct event *event, struct error *err)
{
    grouper->complete = false;
    if (event->type == EVENT_PAYLOAD)
        return on_payload(grouper, format, event, err);
    if (grouper->open && grouper->begun && ++grouper->group.event_count == grouper->marked_event)
        grouper->group.marked_offset = event->offset;
    if (!unpack_is_needed(event->type))
        return on_plain(grouper, event, err);
    struct event plain = *event;
    return unpack_event(&grouper->unpacker, &plain, err) && on_plain(grouper, &plain, err);
}

static bool is_undone(const struct group_body *body, struct group_cursor *at)
{
    while (at->undone_at < body->undone_count && body->undone[at->undone_at].to <= at->offset)
        at->undone_at++;
    return at->undone_at < body->undone_count && body->undone[at->undone_at].from <= at->offset;
}

bool group_next(struct group_body *body, struct group_cursor *at, struct event *event,
                struct error *err)
{
    event->type = 0;
    while (at->offset < spill_size(&body->events)) {
        struct record record;
        const uint8_t *bytes = spill_read(&body->events, at->offset, sizeof record, err);
        if (!bytes)
            return false;
        memcpy(&record, bytes, sizeof record);
        /* A statement stays: it may have changed a table that cannot roll back. */
        bool skipped = event_is_rows(record.type) && is_undone(body, at);
        uint64_t body_at = at->offset + sizeof record;
        at->offset = body_at + record.size;
        if (skipped)
            continue;
        bytes = spill_read(&body->events, body_at, record.size, err);
        *event = (struct event){.time = record.time,
                                .flags = record.flags,
                                .in_transaction = record.in_transaction,
                                .type = record.type,
                                .fixed_bytes = record.fixed_bytes,
                                .offset = record.offset,
                                .body = cursor_over(bytes, bytes ? record.size : 0)};
        return bytes != NULL;
    }
    return true;
}
