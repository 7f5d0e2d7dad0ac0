/* All partitions as one log, in which each barrier comes once, when all have arrived at it. */
#include "kafka/source/reader.h"

#include "base/clock.h"
#include "kafka/source/listing.h"

#include <strings.h>

struct capture {
    void *reader;
    struct share *share;
    int64_t *ends; /* Where to stop, or NULL. */
    bool has_begun;
    int64_t beat_ms;
    struct buf checkpoint;
};

static void close_log(void *self)
{
    struct capture *capture = self;
    group_of_kafka.close(capture->reader);
    free(capture->ends);
    buf_free(&capture->checkpoint);
    free(capture);
}

static bool position(struct capture *capture, const struct capture_request *request,
                     struct error *err)
{
    const struct share *share = capture->share;
    const char *from = request->checkpoint ? request->checkpoint
                       : request->from     ? request->from
                                           : "now";
    const char *until = request->until_checkpoint ? request->until_checkpoint : request->until;
    int64_t *offsets = mem_alloc(share->count + 1, sizeof *offsets);
    capture->ends = until ? mem_alloc(share->count + 1, sizeof *offsets) : NULL;
    bool ok = group_of_kafka.locate(capture->reader, from, offsets, err) &&
              (!until || group_of_kafka.locate(capture->reader, until, capture->ends, err));
    for (size_t i = 0; i < share->count; i++)
        share->partitions[i].next = offsets[i];
    free(offsets);
    return ok && group_of_kafka.start(capture->reader, err);
}

static void *open_log(const struct capture_request *request, struct error *err)
{
    if (request->until && !request->until_checkpoint && strcasecmp(request->until, "now") != 0) {
        error_format(err, ERROR_USAGE, "--until %s: partitions have no common place to stop at",
                     request->until);
        error_advise(err, "for Kafka, --until takes only caught-up");
        return NULL;
    }
    struct capture *capture = mem_alloc(1, sizeof *capture);
    capture->reader = group_of_kafka.open(request, NULL, &capture->share, err);
    capture->beat_ms = clock_steady_ms();
    if (capture->reader && position(capture, request, err))
        return capture;
    close_log(capture);
    return NULL;
}

static void swap_batches(struct batch *a, struct batch *b)
{
    struct batch kept = *a;
    *a = *b;
    *b = kept;
}

/* `first` is partition 0 of a topic with `count` of them. */
static bool take_barrier(struct partition *first, size_t count, struct batch *out, bool *taken,
                         struct error *err)
{
    size_t arrived = 0, alike = 0;
    for (struct partition *partition = first; partition < first + count; partition++) {
        const struct batch *barrier = partition->barrier;
        if (barrier && !barrier->checkpoint) {
            swap_batches(out, partition->barrier);
            partition_pass(partition);
            *taken = true;
            return true;
        }
        arrived += barrier != NULL;
        alike += barrier && first->barrier &&
                 strcmp(barrier->checkpoint, first->barrier->checkpoint) == 0;
    }
    if (arrived < count)
        return true;
    if (alike < count || !first->barrier)
        return share_refuse_barriers(first->topic, err);
    swap_batches(out, first->barrier);
    for (size_t i = 0; i < count; i++)
        partition_pass(&first[i]);
    *taken = true;
    return true;
}

static void finish(struct capture *capture, struct batch *out)
{
    const struct share *share = capture->share;
    capture->checkpoint.len = 0;
    listing_put_checkpoint(&capture->checkpoint, share);
    out->checkpoint = arena_strdup(&out->arena, buf_text(&capture->checkpoint));
    out->last = capture->ends != NULL;
    for (size_t i = 0; out->last && i < share->count; i++)
        out->last = share->partitions[i].next >= capture->ends[i];
    if (out->change_count || out->edit_count) {
        capture->beat_ms = clock_steady_ms();
    } else if (capture->has_begun && clock_steady_ms() - capture->beat_ms >= 1000) {
        const char *pos = out->checkpoint;
        batch_add(out, CHANGE_HEARTBEAT,
                  arena_copy(&out->arena, &(struct txn){pos, pos, pos, clock_wall_us()},
                             sizeof(struct txn)));
        capture->beat_ms = clock_steady_ms();
    }
    capture->has_begun = true;
}

static bool read_log(void *self, struct batch *out, struct error *err)
{
    struct capture *capture = self;
    const struct share *share = capture->share;
    bool ok = true, taken = !capture->has_begun;
    for (size_t at = 0; ok && !taken && at < share->count; at += share_topic_size(share, at))
        ok = take_barrier(&share->partitions[at], share_topic_size(share, at), out, &taken, err);
    enum share_event event;
    ok = ok && (taken || group_of_kafka.read(capture->reader, out, CLIENT_POLL_MS, &event, err));
    if (ok)
        finish(capture, out);
    return ok;
}

/* Offsets that have been dropped show when they are read. A group's checkpoint is empty. */
static bool can_resume(void *conn, const char *checkpoint, struct error *err)
{
    char *end = describe_end_of_kafka(conn, err);
    bool ok =
        end && (!*checkpoint || listing_contains(end, checkpoint) ||
                error_set(err, ERROR_CONFIG,
                          "the topics end before the recorded place, so they are other ones"));
    free(end);
    return ok;
}

static void put_pos(struct buf *out, const char *checkpoint)
{
    buf_str(out, checkpoint);
}

static bool refuse_events(const struct capture_request *request, const struct events_output *output,
                          struct error *err)
{
    (void)output;
    error_format(err, ERROR_USAGE, "%s holds changes, and not a database's own events",
                 request->source->display);
    return error_hint(err, "tail prints them, and kcat the messages as they are");
}

const struct capture_ops capture_of_kafka = {
    .open = open_log,
    .read = read_log,
    .close = close_log,
    .log_end = describe_end_of_kafka,
    .can_resume = can_resume,
    .contains = listing_contains,
    .put_pos = put_pos,
    .events = refuse_events,
};
