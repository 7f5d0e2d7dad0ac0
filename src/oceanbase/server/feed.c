#include "oceanbase/server/feed.h"

#include "base/clock.h"
#include "oceanbase/proxy/wire.h"

#define FRAME_BYTES (512 * KIB)

enum {
    HEARTBEAT_MS = 500
};

static int64_t later(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static bool check_start(struct proxy_feed *feed, const struct store_survey *survey,
                        struct error *err)
{
    int64_t first_us =
        later(survey->first_us, promises_before(feed->promises, survey->first_segment)) + 1;
    if (!survey->first_us && feed->start_us == PROMISES_FIRST_US)
        return true;
    if (!survey->first_us) {
        if (!store_find_first_time(feed->reader.dir, survey, &first_us, err))
            return false;
        first_us -= first_us % US_PER_SECOND; /* The makers' client resumes by whole seconds. */
    }
    return feed->start_us == WIRE_EARLIEST_US || feed->start_us >= first_us ||
           error_set(err, ERROR_PURGED,
                     "the start time %lld is older than the retained log, which begins at %lld",
                     (long long)(feed->start_us / US_PER_SECOND),
                     (long long)((first_us + US_PER_SECOND - 1) / US_PER_SECOND));
}

static bool is_before(const void *goal_us, const char *checkpoint, int64_t time_us)
{
    (void)checkpoint;
    return time_us < *(const int64_t *)goal_us;
}

bool proxy_feed_open(struct proxy_feed *feed, const char *dir, struct promises *promises,
                     struct wish *wish, struct error *err)
{
    *feed = (struct proxy_feed){promises, wish, {dir}, .encoder = oblogmsg_open(&wish->style)};
    if (!promises_poll(promises, true, &feed->end, &feed->end_us, err))
        return false;
    if (!feed->end.segment)
        return error_set(err, ERROR_TRANSIENT, "the store has not been begun yet");
    feed->start_us = wish->start_us ? wish->start_us : feed->end_us;
    int64_t goal_us = promises_seek_time(promises, feed->start_us);
    struct store_survey survey;
    bool ok = store_survey(dir, &feed->end, &survey, err) &&
              (!wish->start_us || check_start(feed, &survey, err));
    char *near = ok ? store_seek(&feed->reader, &survey, &(struct store_goal){is_before, &goal_us},
                                 NULL, err)
                    : NULL;
    /* What has been trimmed still has its part in the times of what follows. */
    feed->time_us = survey.first_us;
    wish->folds_names = survey.label.folds_names;
    ok = near != NULL;
    free(near);
    arena_free(&survey.arena);
    return ok;
}

static bool is_wanted(const struct proxy_feed *feed, const struct change *change,
                      const struct table **wanted)
{
    if (feed->txn.time_us < feed->start_us)
        return false;
    if (change->kind == CHANGE_STATEMENT)
        return wish_has_statement(feed->wish, change->statement);
    if (!change_is_row(change) || change->table == *wanted)
        return change->kind <= CHANGE_COMMIT;
    bool has = wish_has_table(feed->wish, change->table->db, change->table->name);
    *wanted = has ? change->table : *wanted;
    return has;
}

static bool write_batch(struct proxy_feed *feed, struct buf *records, struct error *err)
{
    const struct table *wanted = NULL;
    for (; feed->batch_at < feed->batch->change_count && records->len < FRAME_BYTES;
         feed->batch_at++) {
        struct change change = feed->batch->changes[feed->batch_at];
        if (change.kind == CHANGE_BEGIN)
            feed->time_us = later(later(change.txn->time_us, feed->time_us), feed->floor_us);
        feed->inside = change.kind != CHANGE_COMMIT;
        feed->txn = *change.txn;
        feed->txn.time_us = feed->time_us;
        change.txn = &feed->txn;
        if (is_wanted(feed, &change, &wanted) &&
            !feed->encoder->encode(feed->encoder, &change, records, err))
            return false;
    }
    return true;
}

/* A busy client gets them too, or one that wants few tables would hear nothing. */
static bool beat(struct proxy_feed *feed, int64_t safe_us, bool is_idle, struct buf *records,
                 struct error *err)
{
    struct txn txn = {"", "", "", later(later(feed->time_us, safe_us), feed->start_us)};
    int64_t now_ms = clock_steady_ms();
    bool has_news = is_idle && safe_us > feed->time_us && txn.time_us > feed->beat_us;
    if (feed->inside || (!has_news && now_ms - feed->beat_ms < HEARTBEAT_MS))
        return true;
    feed->beat_ms = now_ms;
    feed->beat_us = txn.time_us;
    return feed->encoder->encode(feed->encoder, &(struct change){CHANGE_HEARTBEAT, .txn = &txn},
                                 records, err);
}

bool proxy_feed_read(struct proxy_feed *feed, struct buf *records, bool *is_idle, struct error *err)
{
    *is_idle = false;
    if (feed->batch && feed->batch_at < feed->batch->change_count)
        return write_batch(feed, records, err);
    batch_unref(feed->batch);
    feed->batch = NULL;
    int64_t safe_us = 0;
    if (!store_has_more(&feed->reader, &feed->end) &&
        !promises_poll(feed->promises, false, &feed->end, &safe_us, err))
        return false;
    *is_idle = !store_has_more(&feed->reader, &feed->end);
    if (!beat(feed, *is_idle ? safe_us : 0, *is_idle, records, err))
        return false;
    if (*is_idle)
        return true;
    feed->batch = batch_new();
    feed->batch_at = 0;
    feed->encoder->reset(feed->encoder);
    if (!store_read(&feed->reader, &feed->end, feed->batch, err))
        return false;
    feed->floor_us = promises_floor(feed->promises, &feed->reader);
    return write_batch(feed, records, err);
}

void proxy_feed_close(struct proxy_feed *feed)
{
    batch_unref(feed->batch);
    store_reader_close(&feed->reader);
    if (feed->encoder)
        feed->encoder->close(feed->encoder);
}
