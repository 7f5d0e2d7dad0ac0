#include "mysql/capture/decode.h"

#include "base/number.h"

struct run {
    struct decoder *decoder;
    struct reader *reader;
    struct tracker *tracker;
    struct batch *out;
    struct txn *txn; /* In `out`, made when first needed. */
};

void decoder_free(struct decoder *decoder)
{
    rows_scratch_free(&decoder->scratch);
    origin_reader_free(&decoder->origin);
    free(decoder->mappings);
}

static const char *make_pos(struct arena *arena, const char *file, size_t file_len, uint64_t offset)
{
    char *pos = memcpy(arena_alloc(arena, file_len + 22), file, file_len);
    pos[file_len] = ':';
    *number_put_u64(pos + file_len + 1, offset) = '\0';
    return pos;
}

/* Gives the transaction, and its BEGIN if this is its first change. */
static const struct txn *enter(struct run *run)
{
    if (run->txn)
        return run->txn;
    struct arena *arena = &run->out->arena;
    const struct group *group = &run->reader->grouper.group;
    const struct log_pos *end = &run->reader->feed->at;
    size_t file_len = strlen(end->file);
    struct txn *txn = arena_alloc(arena, sizeof *txn);
    txn->id = txn->pos = make_pos(arena, end->file, file_len, group->start);
    txn->pos_after = make_pos(arena, end->file, file_len, end->offset);
    txn->time_us = group->time_us;
    txn->server_id = group->server_id;
    txn->thread_id = group->thread_id;
    txn->xid = group->xid;
    txn->skipped_rows = 0;
    txn->origin =
        run->decoder->origin.sites ? arena_strdup(arena, run->decoder->origin.sites) : NULL;
    if (group->gtid.kind != GTID_NONE) {
        char id[GTID_MAX_LEN];
        txn->id = arena_copy(arena, id, (size_t)(gtid_put(id, &group->gtid) - id));
    }
    if (!run->decoder->begun)
        batch_add(run->out, CHANGE_BEGIN, txn);
    run->decoder->begun = true;
    return run->txn = txn;
}

static bool on_table_map(struct run *run, const struct event *event, struct error *err)
{
    struct decoder *decoder = run->decoder;
    struct mapping mapping;
    struct cursor db, name;
    if (!table_map_peek(event, &mapping.table_id, &db, &name, err) ||
        !tracker_plan(run->tracker, event, run->reader, run->out, &mapping.plan, err))
        return false;
    if (decoder->mappings && decoder->mapping_count == 0) /* The usual case, without a realloc. */
        decoder->mappings[decoder->mapping_count++] = mapping;
    else
        *ARRAY_PUSH(decoder->mappings, decoder->mapping_count) = mapping;
    return true;
}

static void drop_sent_rows(struct run *run, size_t first)
{
    struct change *rows = run->out->changes + first;
    size_t count = run->out->change_count - first, sent = size_min(run->decoder->sent_rows, count);
    memmove(rows, rows + sent, (count - sent) * sizeof *rows);
    run->out->change_count -= sent;
    run->txn->skipped_rows = sent < count ? (uint32_t)sent : 0;
}

static bool on_rows(struct run *run, const struct event *event, struct error *err)
{
    struct decoder *decoder = run->decoder;
    struct rows_event rows;
    if (!rows_parse(event, &rows, err))
        return false;
    size_t at = decoder->mapping_count;
    while (at && decoder->mappings[at - 1].table_id != rows.table_id)
        at--;
    if (!at && cursor_left(&rows.images))
        return error_set(err, ERROR_CORRUPT, "these rows have no table map");
    const struct row_plan *plan = at ? decoder->mappings[at - 1].plan : NULL;
    if (rows.flags & ROWS_STATEMENT_END)
        decoder->mapping_count = 0;
    if (!plan || event->offset < decoder->sent_offset)
        return true;
    rows.flags |= run->reader->grouper.group.is_oceanbase ? ROWS_CASCADES_LOGGED : 0;
    const struct txn *txn = enter(run);
    size_t first = run->out->change_count;
    if (!rows_decode(&rows, plan, txn, &decoder->scratch, run->out, err))
        return error_wrap(err, "table %s.%s", plan->table->db, plan->table->name);
    if (event->offset == decoder->sent_offset)
        drop_sent_rows(run, first);
    return true;
}

static bool on_statement(struct run *run, const struct event *event, struct error *err)
{
    run->decoder->mapping_count = 0;
    struct statement *statement =
        tracker_follow(run->tracker, event, &run->reader->feed->format, run->out, err);
    if (statement)
        batch_add_statement(run->out, enter(run), statement);
    return statement != NULL;
}

/* Whether the pending transaction is the one inside which Debezium stopped. */
static bool is_taken_over(const struct reader *reader, const struct offset *offset)
{
    const struct place *here = &reader->place, *there = &offset->place;
    if (!reader->grouper.marked_event || reader->feed->format.mariadb)
        return false;
    if (here->has_gtids && there->has_gtids)
        return gtid_set_contains(&here->gtids, &there->gtids) &&
               gtid_set_contains(&there->gtids, &here->gtids);
    return strcmp(there->at.file, reader->feed->at.file) == 0 &&
           there->at.offset >= reader->grouper.group.start &&
           there->at.offset < reader->feed->at.offset;
}

bool decoder_run(struct decoder *decoder, struct reader *reader, struct tracker *tracker,
                 struct batch *out, struct error *err)
{
    struct run run = {decoder, reader, tracker, out};
    const struct log_format *format = &reader->feed->format;
    if (!decoder->started) {
        decoder->at = (struct group_cursor){0};
        decoder->mapping_count = 0;
        decoder->begun = false;
        decoder->started = true;
        decoder->scratch.mariadb = format->mariadb;
        decoder->scratch.json.whole_doubles_bare = format->version < 80004;
        decoder->sent_offset =
            is_taken_over(reader, &tracker->takeover) ? reader->grouper.group.marked_offset : 0;
        decoder->sent_rows = tracker->takeover.row;
        reader->grouper.marked_event = 0; /* It can only be the first transaction. */
        tracker_trim(tracker);
    }
    /* Small transactions end their batch; only one that is large in itself is split. */
    while (batch_bytes(out) < 2 * BATCH_BYTES) {
        struct event event;
        if (!group_next(&reader->grouper.group.body, &decoder->at, &event, err))
            return false;
        if (!event.type) {
            if (decoder->begun)
                batch_add(out, CHANGE_COMMIT, enter(&run));
            decoder->started = false;
            return true;
        }
        size_t first = out->change_count;
        bool ok = event_is_rows(event.type)       ? on_rows(&run, &event, err)
                  : event.type == EVENT_TABLE_MAP ? on_table_map(&run, &event, err)
                                                  : on_statement(&run, &event, err);
        if (!ok)
            return feed_wrap(&reader->feed->at, event.offset, err);
        for (size_t i = first; i < out->change_count; i++)
            out->changes[i].log_offset = (uint32_t)event.offset;
    }
    return true;
}
