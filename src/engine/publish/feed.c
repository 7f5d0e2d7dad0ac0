#include "engine/publish/feed.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/control/control.h"
#include "engine/ddl/barrier.h"
#include "engine/meter.h"
#include "engine/pump.h"
#include "engine/status.h"
#include "engine/store/relay.h"

#define QUEUE_BYTES (4 * MIB)

enum {
    BUSY_COMMIT_MS = 1000, /* While more is waiting. */
    IDLE_COMMIT_MS = 2000,
    POLL_MS = 100,
    COPY_POLL_MS = 2,
};

struct feed {
    struct journal *journal;
    struct goal *goal; /* NULL beside a copy. */
    struct feed_hooks hooks;
    const struct capture_ops *ops;
    void *capture;
    char *reached; /* After all that has been written; NULL inside a transaction. */
    int64_t time_us, committed_ms;
    bool idle, ended;
};

static enum ddl_policy policy_for(const struct spec *spec, const struct change *change)
{
    return change->kind == CHANGE_STATEMENT && stage_concerns(&spec->stage, change->statement)
               ? spec->on_ddl[change->statement->kind]
               : DDL_APPLY;
}

static bool check_stops(const struct spec *spec, const struct batch *batch, struct error *err)
{
    for (size_t i = 0; batch && batch->statement_count && i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (policy_for(spec, change) != DDL_STOP)
            continue;
        error_format(err, ERROR_CONFIG, "%s: stopped by --on-ddl at: %.*s", change->txn->pos,
                     SHOWN_SQL_BYTES, change->statement->sql);
        return error_hint(err, "run again without that rule to send it, or with skip for stop to "
                               "leave it out");
    }
    return true;
}

static bool is_wanted(const struct journal *journal, const struct change *change)
{
    const struct spec *spec = journal->job->spec;
    const struct encoder *encoder = journal->request.encoder;
    if (change_is_row(change))
        return true;
    if (policy_for(spec, change) == DDL_SKIP) {
        log_warn("%s: left out by --on-ddl, so readers do not learn of it: %.*s", change->txn->pos,
                 SHOWN_SQL_BYTES, change->statement->sql);
        return false;
    }
    if (change->kind == CHANGE_STATEMENT)
        return stage_concerns(&spec->stage, change->statement);
    if (change->kind == CHANGE_HEARTBEAT)
        return spec->encoding.heartbeats;
    return spec->encoding.markers || !encoder || encoder->needs_markers;
}

static bool take(struct feed *feed, struct batch *batch, struct error *err)
{
    if (batch->change_count) {
        const struct change *last = &batch->changes[batch->change_count - 1];
        feed->time_us = last->txn->time_us;
        feed->idle = last->kind == CHANGE_HEARTBEAT;
    }
    mem_replace(&feed->reached, NULL);
    if (feed->hooks.sift && !feed->hooks.sift(feed->hooks.context, batch, err))
        return false;
    size_t kept = 0, rows = 0;
    for (size_t i = 0; i < batch->change_count; i++) {
        rows += change_is_row(&batch->changes[i]);
        if (is_wanted(feed->journal, &batch->changes[i]))
            batch->changes[kept++] = batch->changes[i];
    }
    batch->change_count = kept;
    if (feed->goal)
        status_add_rows(rows);
    meter_add(feed->journal->job->spec->meter, METER_CHANGES, (int64_t)rows);
    if (!journal_write(feed->journal, batch, err))
        return false;
    mem_replace(&feed->reached, batch->checkpoint);
    feed->ended = batch->last;
    return true;
}

static bool commit(struct feed *feed, struct error *err)
{
    struct job *job = feed->journal->job;
    if (!journal_commit(feed->journal, feed->reached, err))
        return false;
    if (feed->ops->confirm)
        feed->ops->confirm(feed->capture, feed->reached);
    feed->committed_ms = clock_steady_ms();
    retry_note_success(job->retry);
    return true;
}

static bool settle(struct feed *feed, bool is_busy, struct error *err)
{
    struct journal *journal = feed->journal;
    bool ends = false;
    if (feed->hooks.attend && !feed->hooks.attend(feed->hooks.context, feed->reached, &ends, err))
        return false;
    feed->ended |= ends;
    bool has_news = journal->has_written || journal->records.count;
    int64_t wait_ms = !has_news ? IDLE_COMMIT_MS : is_busy ? BUSY_COMMIT_MS : 0;
    if ((feed->ended || !journal->job->progress.checkpoint ||
         clock_steady_ms() - feed->committed_ms >= wait_ms) &&
        !commit(feed, err))
        return false;
    if (!journal->has_written)
        stream_report(journal->job, feed->goal, feed->reached, feed->idle ? -1 : feed->time_us,
                      feed->ended);
    return true;
}

static bool consume(struct feed *feed, struct pump *pump, struct error *err)
{
    struct meter *meter = feed->goal ? feed->journal->job->spec->meter : NULL;
    while (!feed->ended) {
        meter_turn_to_wait(meter, feed->idle ? -1 : feed->time_us, feed->ops == &relay_ops);
        struct batch *batch = NULL;
        struct error failure;
        int timeout_ms = feed->reached && feed->journal->has_written ? 0
                         : feed->goal                                ? POLL_MS
                                                                     : COPY_POLL_MS;
        if (!stop_check(&failure) || !control_check(feed->journal->job, &failure) ||
            !pump_next(pump, timeout_ms, &batch, &failure) ||
            !check_stops(feed->journal->job->spec, batch, &failure)) {
            batch_unref(batch);
            if (!feed->reached || commit(feed, err))
                *err = failure;
            return false;
        }
        meter_turn(meter, METER_TARGET);
        bool ok = (!batch || take(feed, batch, err)) &&
                  (!feed->reached || settle(feed, batch != NULL, err));
        batch_unref(batch);
        if (!ok)
            return false;
    }
    return true;
}

static bool run(struct feed *feed, struct capture_request request, struct error *err)
{
    struct job *job = feed->journal->job;
    bool stored = job->relay && job->spec->streams;
    char *start = mem_strdup(job->progress.checkpoint);
    request.checkpoint = start;
    request.catalog = &job->progress.catalog;
    feed->ops = stored ? &relay_ops : job->from->capture;
    feed->committed_ms = clock_steady_ms();
    feed->capture = !stored                   ? feed->ops->open(&request, err)
                    : relay_capture(job, err) ? relay_open(job->relay, &request, err)
                                              : NULL;
    bool ok = feed->capture != NULL;
    if (ok) {
        struct pump *pump =
            pump_start((struct pump_source){feed->ops->read, NULL, feed->capture},
                       &job->spec->stage, size_min(QUEUE_BYTES, job->spec->memory_bytes / 4));
        ok = consume(feed, pump, err);
        pump_stop(pump);
        feed->ops->close(feed->capture);
    }
    free(feed->reached);
    free(start);
    return ok;
}

bool feed_beside_copy(struct journal *journal, const char *mark, struct feed_hooks hooks,
                      struct error *err)
{
    struct capture_request request = spec_capture_request(journal->job->spec);
    request.until = NULL;
    request.until_checkpoint = mark;
    return run(&(struct feed){journal, .hooks = hooks}, request, err);
}

bool feed_follow(struct journal *journal, struct goal *goal, struct error *err)
{
    struct capture_request request;
    if (!stream_begin(journal->job, goal, &request, err))
        return false;
    bool ok = run(&(struct feed){journal, goal}, request, err);
    stream_end(journal->job, ok ? NULL : err);
    return ok;
}
