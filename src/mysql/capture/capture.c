#include "mysql/capture/capture.h"

#include "base/clock.h"
#include "mysql/capture/decode.h"
#include "mysql/capture/marks.h"
#include "mysql/capture/outlook.h"
#include "mysql/events/events.h"
#include "mysql/server/log.h"
#include "mysql/server/visible.h"

enum {
    MOST_STEPS = 20000, /* In a batch, so that its checkpoint moves even if nothing is selected. */
    EAGER_BEATS = 10,   /* After this many heartbeats in a row, */
    RESTING_BEATS = 4,  /* only one in this many is handed on. */
};

struct capture {
    const struct capture_request *request;
    struct tracker tracker;
    struct reader reader;
    struct decoder decoder;
    struct bound from; /* For files only, */
    bool has_left_set; /* as is this: a transaction outside its GTIDs has been read. */
    struct bound until;
    bool announced;
    uint64_t beats;        /* In a row. */
    struct error deferred; /* Raised once the transactions before it have been handed on. */
};

static void capture_close(void *handle)
{
    struct capture *self = handle;
    reader_close(&self->reader);
    decoder_free(&self->decoder);
    tracker_close(&self->tracker);
    place_free(&self->from.place);
    place_free(&self->until.place);
    free(self);
}

static bool open_server(struct capture *self, struct error *err)
{
    const struct capture_request *request = self->request;
    struct start start;
    bool ok = start_find(self->tracker.conn, request->checkpoint, request->from, &start, err) &&
              (request->checkpoint || tracker_begin_at(&self->tracker, &start, err));
    struct dump_options options = {.by_file = start.by_file, .reader_id = request->reader_id};
    /* The first event shows that the log can be read, before anyone is told so. */
    ok = ok &&
         reader_open(&self->reader, feed_open_server(request->source, &start.place, options, err),
                     &start.place, KEEP_ALL);
    self->reader.grouper.marked_event = self->tracker.takeover.event;
    ok = ok && reader_next(&self->reader, err);
    place_free(&start.place);
    return ok;
}

static bool check_in_files(const struct reader *reader, const struct bound *from, struct error *err)
{
    const struct log_pos *wanted = &from->place.at, *at = &reader->feed->at;
    int64_t distance;
    bool later = log_file_distance(wanted->file, at->file, &distance) && distance > 0;
    if (!wanted->file[0] || (!later && (reader->step != STEP_END || log_pos_reached(at, wanted))))
        return true;
    error_format(err, ERROR_USAGE, "%s:%llu is not in these files", wanted->file,
                 (unsigned long long)wanted->offset);
    return error_hint(err, "give the file that has it, and those after it");
}

/* Files are read from their start, so that their DDL is followed up to the first wanted change. */
static bool open_files(struct capture *self, struct error *err)
{
    const struct capture_request *request = self->request;
    const struct endpoint *source = request->source;
    struct reader *reader = &self->reader;
    struct bound resumed = {BOUND_PLACE};
    const struct bound *from = request->checkpoint ? &resumed : &self->from;
    bool ok = bound_parse(&self->from, request->from, err);
    if (request->checkpoint) {
        ok = place_parse(&resumed.place, request->checkpoint, err);
        self->has_left_set = !gtid_set_contains(&self->from.place.gtids, &resumed.place.gtids);
        resumed.place.server[0] = '\0';
        resumed.place.has_gtids &= !resumed.place.at.file[0];
    }
    if (ok && from->kind == BOUND_NOW)
        ok = error_set(err, ERROR_USAGE, "--from now has no meaning for files");
    ok = ok &&
         reader_open(reader, feed_open_files(source->paths, source->path_count, request->follow),
                     &(struct place){0}, KEEP_ALL);
    reader->resumes = &resumed.place;
    ok = ok && reader_next(reader, err) && check_in_files(reader, from, err);
    if (ok) {
        reader->place.at = reader_step_pos(reader);
        if (from->kind >= BOUND_PLACE)
            ok = bound_seek(from, reader, request->checkpoint ? NULL : tracker_pass_over,
                            &self->tracker, err) &&
                 (reader->step != STEP_END || check_in_files(reader, from, err));
    }
    reader->resumes = NULL;
    place_free(&resumed.place);
    return ok;
}

/* A server leaves out a set of GTIDs wherever it lies; files are only begun at one place. */
static bool check_not_in_start(struct capture *self, struct error *err)
{
    const struct group *group = &self->reader.grouper.group;
    bool is_in_set =
        self->from.place.has_gtids && gtid_set_has(&self->from.place.gtids, &group->gtid);
    self->has_left_set |= !is_in_set;
    if (!is_in_set || !self->has_left_set)
        return true;
    char id[GTID_MAX_LEN];
    error_format(err, ERROR_USAGE,
                 "%.*s is in the set of --from, but comes after a transaction that is not",
                 (int)(gtid_put(id, &group->gtid) - id), id);
    error_advise(err, "read the log through its server, or give --from a pos");
    return feed_wrap(&self->reader.feed->at, group->start, err);
}

static bool read_until(struct capture *self, struct error *err)
{
    const struct capture_request *request = self->request;
    struct conn *conn = self->tracker.conn;
    struct bound *until = &self->until;
    if (request->until_checkpoint) {
        until->kind = BOUND_PLACE;
        return place_parse(&until->place, request->until_checkpoint, err);
    }
    if (!bound_parse(until, request->until, err))
        return false;
    if (until->kind == BOUND_EARLIEST)
        return error_set(err, ERROR_USAGE, "--until earliest would deliver nothing");
    if (conn && until->place.has_gtids && !conn->has_gtids)
        return error_set(err, ERROR_USAGE, "--until gtid: needs a source with gtid_mode=ON");
    if (conn)
        memcpy(until->place.server, conn->log_owner, sizeof until->place.server);
    return !conn || until->kind != BOUND_NOW || log_find_end(conn, &until->place, err);
}

static void *capture_open(const struct capture_request *request, struct error *err)
{
    struct capture *self = mem_alloc(1, sizeof *self);
    self->request = request;
    if (tracker_open(&self->tracker, request, err) && read_until(self, err) &&
        (request->source->path_count ? open_files(self, err) : open_server(self, err)))
        return self;
    capture_close(self);
    return NULL;
}

static void announce(struct capture *self, struct batch *out)
{
    self->announced = true;
    if (!self->request->checkpoint)
        batch_add_catalog(out, &self->tracker.catalog);
}

static bool on_idle(struct capture *self, struct batch *out, struct error *err)
{
    const struct log_pos *at = &self->reader.place.at;
    struct txn *beat = arena_zalloc(&out->arena, sizeof *beat);
    struct buf pos = {0};
    place_put_pos(&pos, &self->reader.place);
    beat->id = beat->pos = beat->pos_after = arena_copy(&out->arena, pos.data, pos.len);
    beat->time_us = clock_wall_us();
    buf_free(&pos);
    batch_add(out, CHANGE_HEARTBEAT, beat);
    /* No later transaction will show that a time has passed, so the log's end takes its place. */
    struct bound *until = &self->until;
    if (until->kind != BOUND_TIME || beat->time_us < until->time_us || until->place.at.file[0])
        return true;
    until->place.at = *at;
    return tracker_connect(&self->tracker, err) &&
           (!self->tracker.conn || log_find_end(self->tracker.conn, &until->place, err));
}

/* Decodes the pending transaction. If that fails, the batch keeps those before it. */
static bool on_group(struct capture *self, struct batch *out, struct error *err)
{
    struct reader *reader = &self->reader;
    size_t changes = out->change_count, edits = out->edit_count;
    bool ok = !reader->grouper.group.missing_xid ||
              (tracker_connect(&self->tracker, err) &&
               start_find_prepared(self->tracker.conn, reader, err));
    ok = ok && decoder_run(&self->decoder, reader, &self->tracker, out, err);
    if (!ok) {
        out->change_count = changes;
        out->edit_count = edits;
    } else if (!self->decoder.started) {
        reader_accept(reader);
    }
    return ok;
}

/* Each batch wakes every thread behind this one, so a source that stays idle says so less often. */
static bool next_step(struct capture *self, bool is_first, struct error *err)
{
    struct reader *reader = &self->reader;
    for (; reader_next(reader, err); reader_accept(reader)) {
        self->beats = reader->step == STEP_IDLE ? self->beats + 1 : 0;
        if (!is_first || self->beats < EAGER_BEATS || self->beats % RESTING_BEATS == 0 ||
            self->until.kind != BOUND_NONE)
            return true;
    }
    return false;
}

static bool fill(struct capture *self, struct batch *out, struct error *err)
{
    struct reader *reader = &self->reader;
    if (self->decoder.started)
        return on_group(self, out, err);
    for (size_t steps = 0; steps < MOST_STEPS && batch_bytes(out) < BATCH_BYTES; steps++) {
        if (bound_is_behind(&self->until, reader)) {
            out->last = true;
            return true;
        }
        if (steps && !reader->pending && !reader->feed->ready(reader->feed))
            return true;
        if (!next_step(self, !steps, err))
            return false;
        if (reader->step == STEP_END || bound_is_crossed(&self->until, reader)) {
            out->last = true;
            return true;
        }
        if (reader->step != STEP_GROUP) {
            reader_accept(reader);
            if (reader->step == STEP_IDLE)
                return on_idle(self, out, err);
            continue;
        }
        struct origin_reader *origin = &self->decoder.origin;
        if (!check_not_in_start(self, err) ||
            !origin_read(origin, &reader->grouper.group.body, reader->feed->format.mariadb, err))
            return false;
        if (origin->sites && self->request->met_marks)
            *self->request->met_marks = true;
        if (out->change_count && !origin_is(origin, out->changes->txn->origin))
            return true;
        bool alone = reader->grouper.group.body.has_statements || reader->grouper.group.missing_xid;
        if (alone && steps)
            return true;
        if (!on_group(self, out, err))
            return false;
        if (alone || self->decoder.started)
            return true;
    }
    return true;
}

static bool capture_read(void *handle, struct batch *out, struct error *err)
{
    struct capture *self = handle;
    if (self->deferred.kind) {
        *err = self->deferred;
        return false;
    }
    if (!self->announced) {
        announce(self, out);
    } else if (!fill(self, out, err)) {
        if (!out->change_count)
            return false;
        self->deferred = *err;
    }
    if (!self->decoder.started || self->deferred.kind) {
        struct buf checkpoint = {0};
        place_put(&checkpoint, &self->reader.place);
        out->checkpoint = arena_copy(&out->arena, checkpoint.data, checkpoint.len);
        buf_free(&checkpoint);
    }
    return true;
}

static void capture_interrupt(void *handle)
{
    struct feed *feed = ((struct capture *)handle)->reader.feed;
    if (feed->interrupt)
        feed->interrupt(feed);
}

static char *capture_log_end(void *conn, struct error *err)
{
    struct place end = {0};
    return place_take(&end, visible_find_end(conn, &end, false, err));
}

static bool capture_can_resume(void *conn, const char *checkpoint, struct error *err)
{
    struct start start;
    bool ok = start_find(conn, checkpoint, NULL, &start, err);
    place_free(&start.place);
    return ok;
}

static bool capture_contains(const char *checkpoint, const char *mark)
{
    struct place places[2] = {0};
    struct error malformed;
    bool contains = place_parse(&places[0], checkpoint, &malformed) &&
                    place_parse(&places[1], mark, &malformed) &&
                    place_contains(&places[0], &places[1]);
    place_free(&places[0]);
    place_free(&places[1]);
    return contains;
}

static void capture_put_pos(struct buf *out, const char *checkpoint)
{
    struct place place = {0};
    struct error malformed;
    if (place_parse(&place, checkpoint, &malformed))
        place_put_pos(out, &place);
    place_free(&place);
}

const struct capture_ops capture_binlog = {
    .open = capture_open,
    .read = capture_read,
    .close = capture_close,
    .interrupt = capture_interrupt,
    .log_end = capture_log_end,
    .can_resume = capture_can_resume,
    .contains = capture_contains,
    .put_pos = capture_put_pos,
    .read_place = marks_read_place,
    .has_txn = marks_has_txn,
    .advance = marks_advance,
    .outlook = outlook_of_log,
    .events = events_print,
};
