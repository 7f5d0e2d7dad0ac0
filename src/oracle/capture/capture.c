#include "oracle/capture/capture.h"

#include "base/clock.h"
#include "oracle/capture/source.h"
#include "oracle/redo/miner.h"
#include "oracle/server/dictionary.h"
#include "oracle/server/queries.h"
#include "oracle/server/redo.h"
#include "oracle/server/scan.h"

#include <strings.h>

#define USUAL_MEMORY (256 * MIB)

enum {
    WAIT_MS = 100,
    LONGEST_READ_MS = 500,
    HEARTBEAT_MS = 1000,
    CENSUS_MS = 30000,
    ROWS_PER_CLOCK = 1024,
};

struct capture {
    struct redo_source source;
    struct miner miner;
    atomic_bool is_interrupted;
    bool has_begun, is_idle, has_failed;
    struct error failure; /* It waits until the whole transactions before it have been handed on. */
    int64_t beat_ms, census_ms;
    uint64_t proven_scn; /* By then, no transaction from before the start was still open. */
    uint64_t last_scn;   /* The log's end once the time of --until had passed. */
};

static bool look_up(void *context, struct name name, const struct table **table, struct error *err)
{
    struct capture *self = context;
    struct catalog today = {0};
    bool ok =
        dictionary_read(self->source.oracle,
                        &(struct dictionary_request){.name = name, .is_dated = true}, &today, err);
    const struct table *found = ok ? catalog_find(&today, name.db, name.name) : NULL;
    *table = table_ref(found);
    catalog_free(&today);
    return ok;
}

static bool fetch(void *context, const struct folded *change, size_t column, uint64_t scn,
                  struct arena *arena, struct error *err)
{
    struct capture *self = context;
    const char *row_id =
        change->first.row_id[0] ? arena_copy(arena, change->first.row_id, REDO_ROWID_LEN) : NULL;
    if (oracle_read_cell(self->source.oracle, change->layout->table, change->statement.after,
                         column, row_id, scn, arena, err))
        return true;
    if (err->kind != ERROR_RETRY)
        return false;
    err->kind = ERROR_PURGED; /* That SCN will never be within reach again. */
    return error_hint(err, "have migrate copy the table again with --recopy TABLE");
}

static void close_capture(void *capture)
{
    struct capture *self = capture;
    miner_free(&self->miner);
    redo_source_close(&self->source);
    free(self);
}

static void *open_capture(const struct capture_request *request, struct error *err)
{
    struct capture *self = mem_alloc(1, sizeof *self);
    struct redo_source *source = &self->source;
    struct miner *miner = &self->miner;
    uint64_t numbers[ORACLE_NUMBER_COUNT];
    if (!oracle_read_numbers(request->source, numbers, err) ||
        !redo_source_open(source, request, err)) {
        close_capture(self);
        return NULL;
    }
    miner->position = source->start;
    miner->defined = source->header.start;
    miner->until = source->until;
    miner->has_until = source->has_until;
    miner->setting = source->header.setting;
    miner->zone_minutes = source->header.zone_minutes;
    miner->fetch = source->oracle ? fetch : NULL;
    miner->distrusts_start = source->oracle != NULL;
    miner->skips_unfinished = request->from && strcasecmp(request->from, "earliest") == 0;
    miner->tables = (struct redo_tables){request->selection, .context = self,
                                         .look_up = source->oracle ? look_up : NULL};
    catalog_merge(&miner->tables.catalog, &source->header.catalog);
    miner->buffer.limits =
        (struct buffer_limits){(request->memory_bytes ? request->memory_bytes : USUAL_MEMORY) / 4,
                               numbers[ORACLE_CACHE_TRANSACTIONS], numbers[ORACLE_CACHE_ROWS],
                               numbers[ORACLE_CACHE_MINUTES] * 60};
    miner_start(miner);
    self->census_ms = clock_steady_ms() - (miner->position.unproven ? CENSUS_MS : 0);
    return self;
}

/* Finds the buffered transactions that the server no longer has, and those that it has had long. */
static bool take_census(struct capture *self, struct error *err)
{
    struct miner *miner = &self->miner;
    struct result open = {0};
    uint64_t scn = 0;
    bool ok = oracle_select(self->source.oracle, &open, err, QUERY_TRANSACTIONS) &&
              oracle_current_scn(self->source.oracle, &scn, err);
    bool has_old = miner->position.since_s != 0;
    /* A start at the earliest log has no floor. */
    uint64_t start = size_max(miner->position.floor, self->source.start.through);
    for (size_t i = 0; i < open.row_count; i++)
        has_old |= field_number(&result_row(&open, i)[3]) <= start;
    if (ok && !has_old && !self->proven_scn)
        self->proven_scn = scn;
    for (struct transaction *txn = miner->buffer.oldest; ok && txn; txn = txn->newer) {
        bool is_open = false;
        for (size_t i = 0; i < open.row_count; i++) {
            const struct field *row = result_row(&open, i);
            is_open |= field_number(&row[0]) == txn->xid.segment &&
                       field_number(&row[1]) == txn->xid.slot &&
                       field_number(&row[2]) == txn->xid.sequence;
        }
        txn->gone_scn = is_open ? 0 : txn->gone_scn ? txn->gone_scn : scn;
    }
    self->census_ms = clock_steady_ms();
    arena_free(&open.arena);
    return ok;
}

static bool end_pass(struct capture *self, const struct feed_item *item, struct error *err)
{
    struct miner *miner = &self->miner;
    struct oracle *oracle = self->source.oracle;
    if (self->proven_scn && item->end_scn > self->proven_scn)
        miner->position.unproven = false;
    if (item->end_scn && !miner_end_pass(miner, item->end_scn, err))
        return false;
    self->is_idle = item->is_current;
    if (!oracle)
        return true;
    /* Whatever dropped an object whose rows have been fetched has committed by now. */
    uint64_t now;
    if (miner->position.missed_until == UINT64_MAX) {
        if (!oracle_current_scn(oracle, &now, err))
            return false;
        miner->position.missed_until = now;
    }
    /* No later commit need come to show that a time has passed. */
    if (miner->has_until && miner->until.since_s && !self->last_scn &&
        clock_wall_us() / US_PER_SECOND > miner->until.since_s &&
        !oracle_current_scn(oracle, &self->last_scn, err))
        return false;
    miner->has_ended |= self->last_scn && miner->mined >= self->last_scn;
    return oracle->is_standby || clock_steady_ms() - self->census_ms < CENSUS_MS ||
           !(miner->buffer.oldest || miner->position.unproven) || take_census(self, err);
}

static bool take(struct capture *self, const struct feed_item *item, struct error *err)
{
    struct redo_row row;
    if (item->kind == FEED_ROW)
        return redo_row_read(&row, item->fields, err) && miner_take(&self->miner, &row, err);
    if (item->kind == FEED_RESTART)
        miner_reset(&self->miner);
    self->miner.has_ended |= item->kind == FEED_END;
    return item->kind != FEED_PASS_END || end_pass(self, item, err);
}

/* Passes begin again where the position says, so nothing is lost or given twice. */
static bool recover(struct capture *self, struct error *err)
{
    struct miner *miner = &self->miner;
    bool ok = miner->missed_start
                  ? redo_source_go_back(&self->source, &miner->position.restart, err)
                  : redo_source_recover(&self->source, miner->position.restart, err);
    if (ok)
        miner_reset(miner);
    return ok;
}

/* Returns once the batch is to be handed on. `*whole` counts the changes of whole transactions. */
static bool fill(struct capture *self, struct batch *out, size_t *whole, struct error *err)
{
    struct miner *miner = &self->miner;
    int64_t began_ms = clock_steady_ms();
    for (unsigned count = 1; !miner->has_ended; count++) {
        if (miner->delivery.txn) {
            bool is_alone = miner_needs_own_batch(miner);
            if (is_alone && out->change_count)
                return true;
            if (!miner_deliver(miner, out, err))
                return false;
            *whole = out->change_count;
            if (is_alone || batch_bytes(out) >= BATCH_BYTES)
                return true;
            continue;
        }
        struct feed_item item;
        if (!(redo_source_next(&self->source, out->change_count ? 0 : WAIT_MS, &item, err) &&
              take(self, &item, err)))
            return recover(self, err);
        if (item.kind == FEED_NOTHING || (item.kind == FEED_PASS_END && self->source.oracle) ||
            (count % ROWS_PER_CLOCK == 0 && clock_steady_ms() - began_ms > LONGEST_READ_MS))
            return true;
    }
    return true;
}

static void add_heartbeat(struct capture *self, struct batch *out)
{
    struct txn *beat = arena_zalloc(&out->arena, sizeof *beat);
    beat->id = beat->pos = beat->pos_after = position_pos(&self->miner.position, &out->arena);
    beat->time_us = clock_wall_us();
    batch_add(out, CHANGE_HEARTBEAT, beat);
    self->beat_ms = clock_steady_ms();
}

static bool read_batch(void *capture, struct batch *out, struct error *err)
{
    struct capture *self = capture;
    struct miner *miner = &self->miner;
    size_t whole = 0;
    if (self->is_interrupted)
        return error_set(err, ERROR_STOPPED, "the capture was interrupted");
    if (!self->has_begun && !self->source.request->checkpoint)
        batch_add_catalog(out, &miner->tables.catalog);
    self->is_idle = false;
    self->has_failed =
        self->has_failed || (self->has_begun && !fill(self, out, &whole, &self->failure));
    self->has_begun = true;
    if (self->has_failed && !whole) {
        *err = self->failure;
        return false;
    }
    out->change_count = whole;
    if (!self->has_failed && miner->delivery.txn && miner->delivery.has_started)
        return true;
    if (miner->tables.has_news)
        redo_tables_announce(&miner->tables, out);
    if (whole)
        self->beat_ms = 0;
    else if (self->is_idle && !miner->has_ended &&
             clock_steady_ms() - self->beat_ms >= HEARTBEAT_MS)
        add_heartbeat(self, out);
    char *checkpoint = position_checkpoint(&miner->position);
    out->checkpoint = arena_strdup(&out->arena, checkpoint);
    out->last = miner->has_ended && !self->has_failed;
    free(checkpoint);
    return true;
}

static void interrupt(void *capture)
{
    ((struct capture *)capture)->is_interrupted = true;
}

/* Positions */

static bool can_resume(void *conn, const char *checkpoint, struct error *err)
{
    struct position position;
    if (position_read(&position, checkpoint))
        return oracle_check_position(conn, &position, err);
    error_format(err, ERROR_CONFIG, "its place is in the log of another kind of source");
    return error_hint(err, "give this job another --name");
}

static bool contains(const char *checkpoint, const char *mark)
{
    struct position ours, theirs;
    return position_read(&ours, checkpoint) && position_read(&theirs, mark) &&
           position_contains(&ours, &theirs);
}

static void put_pos(struct buf *out, const char *checkpoint)
{
    buf_add(out, checkpoint, strcspn(checkpoint, "@"));
}

static char *read_place(const char *text, const char *near, struct error *err)
{
    (void)near;
    struct position position;
    return position_read_place(&position, text, false, err) ? position_checkpoint(&position) : NULL;
}

static bool has_txn(const char *mark, const char *near, const struct txn *txn)
{
    (void)near;
    struct position position;
    return (position_read(&position, mark) && txn->xid && txn->xid <= position.through) ||
           contains(mark, txn->pos_after);
}

static char *advance(const char *checkpoint, const char *near, const struct txn *txn)
{
    (void)near;
    return mem_printf("%s%s", txn->pos_after, checkpoint + strcspn(checkpoint, "@"));
}

/* When archived logs are deleted is RMAN's affair, so no expiry is known. */
static bool outlook(void *conn, const char *checkpoint, struct log_outlook *out, struct error *err)
{
    struct oracle *oracle = conn;
    struct log_listing listing = {0};
    *out = (struct log_outlook){0};
    bool ok = checkpoint || (oracle_list_threads(oracle, &listing, err) &&
                             oracle_list_logs(oracle, &listing, 0, err));
    int64_t now_s = clock_wall_us() / US_PER_SECOND + oracle->zone_minutes * 60;
    for (const struct redo_log *log = listing.logs;
         ok && log && log < listing.logs + listing.log_count; log++) {
        out->bytes += log->archived_count ? log->bytes : 0;
        if (log->archived_count && now_s - log->first_clock_s > out->span_s)
            out->span_s = now_s - log->first_clock_s;
    }
    arena_free(&listing.arena);
    return ok || !error_is_passing(err);
}

const struct capture_ops oracle_captures = {
    .open = open_capture,
    .read = read_batch,
    .close = close_capture,
    .interrupt = interrupt,
    .log_end = oracle_log_end,
    .can_resume = can_resume,
    .contains = contains,
    .put_pos = put_pos,
    .read_place = read_place,
    .has_txn = has_txn,
    .advance = advance,
    .outlook = outlook,
    .events = oracle_events,
};
