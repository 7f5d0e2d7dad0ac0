#include "engine/stream.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/apply.h"
#include "engine/control/control.h"
#include "engine/control/skips.h"
#include "engine/copy/loose.h"
#include "engine/copy/pending.h"
#include "engine/ddl/barrier.h"
#include "engine/loop/mark.h"
#include "engine/loop/review.h"
#include "engine/meter.h"
#include "engine/parallel/crew.h"
#include "engine/pump.h"
#include "engine/status.h"
#include "engine/store/relay.h"
#include "engine/suggest.h"

#include <strings.h>

/* More rows to a commit mean fewer syncs and more to merge, but a longer wait for the first. */
#define ROUND_BYTES (16 * MIB)

enum {
    POLL_MS = 100,
    IDLE_POLL_MS = 1000, /* Heartbeats come sooner. */
    COPY_POLL_MS = 2,
    IDLE_SAVE_MS = 1000,
    SAME_SERVER_IDLE_SAVE_MS = 60000, /* There, each save is itself a reason for the next. */
    MARKED_IDLE_SAVE_MS = 3600000,    /* And so it may be where other jobs write to the source. */
};

struct stream {
    struct job *job;
    struct goal *goal;   /* NULL before a copy and beside one. */
    struct loose *loose; /* The copy that it runs beside, or NULL. */
    const struct capture_ops *ops;
    void *capture;
    struct pump *pump;
    struct applier applier;
    struct crew crew;
    struct review review;
    struct batch **round; /* Read, and not yet written. */
    size_t round_count, round_bytes;
    char *reached; /* The checkpoint after all that has been written; NULL inside a transaction. */
    int64_t time_us; /* Of the last commit or heartbeat read. */
    bool idle, ended;
    bool has_crossed; /* Some barrier. */
    bool has_news; /* Some selected change, if only an echo, has been read since the last save. */
    uint64_t statements; /* Of the current transaction. */
    int64_t saved_ms, idle_save_ms;
};

static void log_at(const struct job *job, const char *before, const char *checkpoint,
                   const char *after)
{
    struct buf pos = {0};
    job->from->capture->put_pos(&pos, checkpoint);
    log_info("%s%s %s%s", job->spec->runs_back ? "the way back: " : "", before, buf_text(&pos),
             after);
    buf_free(&pos);
}

void stream_report(struct job *job, struct goal *goal, const char *reached, int64_t time_us,
                   bool ended)
{
    int64_t lag_us = time_us < 0 ? 0 : clock_wall_us() - time_us;
    bool knows_lag = time_us && job->source;
    control_note_progress(job, !knows_lag ? -1 : lag_us < 0 ? 0 : lag_us);
    if (!goal)
        return;
    if (knows_lag)
        status_set_lag(lag_us);
    if (!goal->announced)
        log_at(job, "following the log from", reached, "");
    goal->announced = true;
    if (goal->reached || !goal->mark || !job->from->capture->contains(reached, goal->mark))
        return;
    goal->reached = true;
    log_at(job, "caught up at", reached, ended ? "" : "; the target now follows the source");
    if (goal->on_reached)
        goal->on_reached(goal->context);
    else if (job->to && !job->spec->pair) /* A pair can be compared only while it is quiet. */
        log_info("%s", job->spec->next_steps);
}

/* Commits if there is anything to commit, or if the checkpoint is due to be moved past idle log. */
static bool settle(struct stream *stream, bool surely, struct error *err)
{
    struct progress *progress = &stream->job->progress;
    if (!stream->reached)
        return true;
    /* A new reader may spell the same place anew. To save that would forget DDL that has run. */
    bool is_before_ddl =
        progress->intent.txn && !stream->has_crossed && !progress->in_transaction &&
        progress->checkpoint &&
        stream->job->from->capture->contains(progress->checkpoint, stream->reached);
    bool moved = !is_before_ddl &&
                 (!progress->checkpoint || strcmp(progress->checkpoint, stream->reached) != 0);
    bool waits =
        *stream->job->spec->met_marks && !stream->has_news && !job_has_one_server(stream->job);
    bool due = surely || !progress->checkpoint ||
               clock_steady_ms() - stream->saved_ms >=
                   (waits ? MARKED_IDLE_SAVE_MS : stream->idle_save_ms);
    if (progress->in_transaction || progress->dirty_count || progress->header_dirty ||
        (moved && due)) {
        ledger_prune(&stream->crew.ledger, stream->job, stream->reached);
        if (!progress_commit(progress, is_before_ddl ? NULL : stream->reached, err))
            return false;
        if (stream->ops->confirm)
            stream->ops->confirm(stream->capture, progress->checkpoint);
        stream->saved_ms = clock_steady_ms();
        stream->has_news = false;
        retry_note_success(stream->job->retry);
    }
    if (stream->idle)
        retry_note_success(stream->job->retry);
    if (stream->goal)
        status_add_rows(stream->applier.rows);
    meter_add(stream->job->spec->meter, METER_CHANGES, (int64_t)stream->applier.rows);
    stream->applier.rows = 0;
    stream_report(stream->job, stream->goal, stream->reached, stream->idle ? -1 : stream->time_us,
                  stream->ended);
    return true;
}

static void note_end(struct stream *stream, const struct batch *batch)
{
    mem_replace(&stream->reached, batch->checkpoint);
    stream->ended = batch->last;
    if (batch->change_count) {
        const struct change *last = &batch->changes[batch->change_count - 1];
        stream->time_us = last->txn->time_us;
        stream->idle = last->kind == CHANGE_HEARTBEAT;
    }
}

static void drop_round(struct stream *stream)
{
    while (stream->round_count)
        batch_unref(stream->round[--stream->round_count]);
    stream->round_bytes = 0;
}

static bool write_round(struct stream *stream, struct error *err)
{
    size_t count = stream->round_count;
    if (!count)
        return true;
    bool is_whole = stream->reached && !stream->job->progress.in_transaction &&
                    stream->round[count - 1]->checkpoint;
    bool ok = crew_write(&stream->crew, stream->round, count, is_whole, err) &&
              (stream->goal || pending_set_aside(stream->job, stream->round, count, err));
    for (size_t i = 0; ok && i < count; i++) {
        ok = progress_add_edits(&stream->job->progress, stream->round[i]->edits,
                                stream->round[i]->edit_count, err);
        note_end(stream, stream->round[i]);
    }
    drop_round(stream);
    return ok && settle(stream, stream->ended, err);
}

static bool runs_on_target(const struct statement *statement)
{
    return statement->kind <= STATEMENT_INDEX || statement->kind == STATEMENT_UNKNOWN;
}

/* Databases take their defaults from the catalogue, which must not be saved before the DDL. */
static void preview_databases(struct job *job, const struct batch *batch)
{
    for (size_t i = 0; i < batch->edit_count; i++) {
        if (!batch->edits[i].name)
            catalog_set_database(&job->progress.catalog, batch->edits[i].db,
                                 batch->edits[i].collation);
    }
}

/* A batch with statements holds one transaction, or a part of it. */
static bool write_statements(struct stream *stream, struct batch *batch, struct error *err)
{
    struct job *job = stream->job;
    stream->has_crossed = true;
    preview_databases(job, batch);
    size_t from = 0;
    for (size_t i = 0; i <= batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (i < batch->change_count && change->kind == CHANGE_BEGIN)
            stream->statements = 0;
        if (i < batch->change_count && change->kind != CHANGE_STATEMENT)
            continue;
        if (!applier_write(&stream->applier, &(struct span){&batch->changes[from], i - from}, 1,
                           err))
            return false;
        if (i == batch->change_count)
            break;
        from = i + 1;
        if (job->progress.in_transaction && runs_on_target(change->statement) &&
            job->to->session->fingerprint)
            return error_set(err, ERROR_UNSUPPORTED, "%s: a transaction has DDL after rows: %.300s",
                             change->txn->pos, change->statement->sql);
        struct barrier barrier = {job,
                                  change->txn,
                                  change->statement,
                                  batch->checkpoint,
                                  !stream->goal && !stream->loose,
                                  stream->statements++ * BARRIER_STEPS};
        if (!barrier_cross(&barrier, err))
            return false;
    }
    if (!stream->goal && !pending_set_aside(job, &batch, 1, err))
        return false;
    note_end(stream, batch);
    return progress_add_edits(&job->progress, batch->edits, batch->edit_count, err) &&
           settle(stream, job->progress.intent.txn || stream->ended, err);
}

static bool needs_barrier(const struct batch *batch)
{
    for (size_t i = 0; i < batch->statement_count; i++) {
        if (batch->statements[i]->kind != STATEMENT_OTHER &&
            batch->statements[i]->kind != STATEMENT_ACCOUNT)
            return true;
    }
    return false;
}

/* Only transactions with the same origin share one on the target. */
static bool follow_origin(struct stream *stream, struct batch *batch, struct error *err)
{
    stream->has_news |= batch->change_count && batch->changes->kind != CHANGE_HEARTBEAT;
    const struct txn *txn = mark_drop_echoes(stream->job, batch);
    if (!txn || mark_is_set(stream->job, txn->origin))
        return true;
    if (!write_round(stream, err))
        return false;
    mark_set(stream->job, txn->origin);
    return true;
}

/* The next attempt passes the statement with no copy under way, and gives its tables up. */
static bool spare_copy(struct stream *stream, const struct batch *batch, struct error *err)
{
    if (!stream->loose || !loose_is_hit(stream->job, batch))
        return true;
    stream->job->restarts = true;
    error_format(err, ERROR_RETRY, "%s: \"%.*s\" came during the copy", batch->changes->txn->pos,
                 SHOWN_SQL_BYTES / 3, batch->statements[0]->sql);
    log_info("%s; its tables start again", err->message);
    return false;
}

static bool attend_copy(struct stream *stream, struct error *err)
{
    const struct progress *progress = &stream->job->progress;
    if (!stream->loose || !stream->reached || stream->round_count)
        return true;
    return loose_attend(stream->loose, stream->reached, &stream->ended, err) &&
           (!progress->dirty_count || settle(stream, true, err));
}

static bool take(struct stream *stream, struct batch *batch, struct error *err)
{
    skips_filter(stream->job, batch);
    if (!follow_origin(stream, batch, err)) {
        batch_unref(batch);
        return false;
    }
    if (needs_barrier(batch)) {
        bool concerns = false;
        for (size_t i = 0; i < batch->statement_count; i++)
            concerns |= runs_on_target(batch->statements[i]) ||
                        stage_concerns(&stream->job->spec->stage, batch->statements[i]);
        bool ok = write_round(stream, err) && settle(stream, concerns, err) &&
                  spare_copy(stream, batch, err) && write_statements(stream, batch, err);
        batch_unref(batch);
        return ok;
    }
    *ARRAY_PUSH(stream->round, stream->round_count) = batch;
    stream->round_bytes += batch_bytes(batch);
    size_t limit = size_min(ROUND_BYTES, stream->job->spec->memory_bytes / 4);
    /* A round ends between transactions where it can, and the first ends at the starting place. */
    bool full = stream->round_bytes >= (batch->checkpoint ? limit : limit + limit / 2);
    return (!full && !batch->last && (stream->reached || stream->job->progress.in_transaction)) ||
           write_round(stream, err);
}

static bool consume(struct stream *stream, struct error *err)
{
    struct meter *meter = stream->loose ? NULL : stream->job->spec->meter;
    while (!stream->ended) {
        struct batch *batch = NULL;
        struct error failure;
        meter_turn_to_wait(meter, stream->idle ? -1 : stream->time_us, stream->ops == &relay_ops);
        bool alive = stop_check(&failure) && control_check(stream->job, &failure) &&
                     pump_next(stream->pump,
                               stream->round_count                        ? 0
                               : stream->loose                            ? COPY_POLL_MS
                               : stream->idle && !stream->job->spec->pair ? IDLE_POLL_MS
                                                                          : POLL_MS,
                               &batch, &failure);
        meter_turn(meter, METER_TARGET);
        if (batch ? !take(stream, batch, err) : !write_round(stream, err)) {
            control_note_refusal(stream->job, err);
            return false;
        }
        if (alive && !attend_copy(stream, err))
            return false;
        if (alive && stream->job->spec->pair && stream->reached && !stream->round_count &&
            !review_step(&stream->review, stream->job, stream->reached, err))
            return false;
        if (!alive) { /* All that came before the failure has been written; keep what is whole. */
            if (settle(stream, true, err))
                *err = failure;
            return false;
        }
    }
    return true;
}

/* Reads the job's own store if `stored`, and otherwise the source. */
static bool run(struct stream *stream, struct capture_request request, bool stored,
                struct error *err)
{
    struct job *job = stream->job;
    const struct capture_ops *ops = stream->ops = stored ? &relay_ops : job->from->capture;
    struct suggestions suggestions = {0};
    request.checkpoint = job->progress.checkpoint;
    request.catalog = &job->progress.catalog;
    if (job->progress.adopts && !stored) {
        suggestions_take(&suggestions, job);
        suggestions_offer(&suggestions, &request);
    }
    stream->idle_save_ms = job_has_one_server(job) ? SAME_SERVER_IDLE_SAVE_MS : IDLE_SAVE_MS;
    stream->saved_ms = clock_steady_ms();
    stream->applier = (struct applier){job, &job->progress};
    stream->crew.lead = &stream->applier;

    void *capture = stream->capture = !ledger_load(&stream->crew.ledger, job, err) ? NULL
                                      : stored ? relay_open(job->relay, &request, err)
                                               : ops->open(&request, err);
    bool ok = capture != NULL;
    if (ok) {
        stream->pump = pump_start((struct pump_source){ops->read, NULL, capture}, &job->spec->stage,
                                  size_min(ROUND_BYTES, job->spec->memory_bytes / 4));
        ok = consume(stream, err);
        pump_stop(stream->pump);
        ops->close(capture);
    }
    mark_set(job, NULL);
    drop_round(stream);
    free(stream->round);
    free(stream->reached);
    crew_free(&stream->crew);
    review_free(&stream->review);
    applier_free(&stream->applier);
    catalog_free(&suggestions.tables);
    return ok;
}

bool stream_begin(struct job *job, struct goal *goal, struct capture_request *request,
                  struct error *err)
{
    if (job->source && !goal->mark) {
        goal->mark = job->from->capture->log_end(job->source, err);
        if (!goal->mark)
            return false;
    }
    *request = spec_capture_request(job->spec);
    if (spec_ends_when_caught_up(job->spec) ||
        (request->until && strcasecmp(request->until, "now") == 0))
        request->until_checkpoint = goal->mark;
    if (status_get().stage != STATUS_STREAMING)
        status_begin(STATUS_STREAMING, 0, 0);
    control_set_stage(job, JOB_STREAMING);
    goal->announced = false;
    return true;
}

void stream_end(struct job *job, const struct error *failure)
{
    if (failure && relay_failure(job->relay) == ERROR_TRANSIENT)
        job->retry->armed = false; /* Capture has already tried for as long as it may. */
    if ((failure && failure->kind != ERROR_STOPPED) || !job->progress.checkpoint ||
        job->progress.in_transaction || job->restarts)
        return;
    struct buf count = {0};
    buf_str(&count, ", after ");
    log_put_count(&count, status_get().rows);
    buf_str(&count, status_get().rows == 1 ? " change" : " changes");
    buf_str(&count, "; the same command carries on from there");
    log_at(job, "stopped at", job->progress.checkpoint, buf_text(&count));
    buf_free(&count);
}

bool stream_follow(struct job *job, struct goal *goal, struct error *err)
{
    struct capture_request request;
    if (!stream_begin(job, goal, &request, err) || !relay_capture(job, err))
        return false;
    bool ok = run(&(struct stream){job, goal}, request, job->relay != NULL, err);
    stream_end(job, ok ? NULL : err);
    return ok;
}

bool stream_beside_copy(struct job *job, struct loose *loose, struct error *err)
{
    struct capture_request request = spec_capture_request(job->spec);
    request.until = NULL;
    return run(&(struct stream){job, .loose = loose}, request, job->relay && job->spec->streams,
               err);
}

/* With the log gone, what has been loaded can never be put right. */
static bool give_up_loads(struct job *job, struct error *err)
{
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        if (((struct job_table *)job->progress.tables.entries[i].value)->state == TABLE_FOLLOWED)
            return false;
    }
    log_warn("%s; the copy starts again", err->message);
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        struct job_table *table = job->progress.tables.entries[i].value;
        if (table->state == TABLE_LOADING)
            job_unfollow(job, table);
    }
    return true;
}

bool stream_up_to(struct job *job, const char *snapshot, bool *streamed, struct error *err)
{
    struct map followed = {0};
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        struct job_table *table = job->progress.tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED || table->state == TABLE_LOADING)
            *map_slot_named(&followed, table->source.db, table->source.name) = table;
    }
    const struct table *shard;
    for (size_t at = 0; (shard = catalog_next(&job->progress.catalog, &at));) {
        struct job_table *table =
            stage_merges(&job->spec->stage, shard) ? job_find_table(job, name_of(shard)) : NULL;
        if (job_table_is_followed(table))
            *map_slot_named(&followed, shard->db, shard->name) = table;
    }
    bool ok = true;
    *streamed = followed.count && job->progress.checkpoint;
    if (*streamed && !job->from->capture->contains(job->progress.checkpoint, snapshot)) {
        log_info("bringing the tables that have been copied up to date");
        struct selection selection = job->spec->stage.selection;
        selection.only = &followed;
        struct capture_request request = spec_capture_request(job->spec);
        request.selection = &selection;
        request.until_checkpoint = snapshot;
        /* The store may have log that the source has purged. The source has the rest. */
        bool stored;
        ok = relay_reuse(job, job->spec->streams && !job->recopies, &stored, err) &&
             run(&(struct stream){job}, request, stored, err);
        if (!ok && stored && relay_failure(job->relay) && !stop_requested() &&
            !job->progress.in_transaction && err->kind == relay_failure(job->relay))
            ok = run(&(struct stream){job}, request, false, err);
        if (!ok && err->kind == ERROR_PURGED && !job->progress.in_transaction)
            *streamed = !(ok = give_up_loads(job, err));
    }
    map_free(&followed);
    return ok;
}
