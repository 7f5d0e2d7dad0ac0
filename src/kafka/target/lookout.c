#include "kafka/target/lookout.h"

#include "base/clock.h"
#include "base/log.h"

enum {
    GLANCE_MS = 1000,
    PAUSE_MS_PER_TOPIC = 1, /* A few topics are checked before each transaction, many less often. */
};

void lookout_free(struct lookout *lookout)
{
    free(lookout->topics);
}

/* With another number of partitions a key has another one, where it may overtake its own past. */
static bool check_partitions(const struct lookout *lookout, const struct topic *topic,
                             uint32_t before, struct error *err)
{
    if (!before || before == topic->partition_count)
        return true;
    if (lookout->routing->has_barriers) {
        error_format(err, ERROR_CONFIG, "the topic %s had %u partitions, and now has %u",
                     topic->name, before, topic->partition_count);
        return error_hint(err, "its readers could not keep the order of changes; start a job with "
                               "another prefix and --partitions");
    }
    log_warn("the topic %s had %u partitions, and now has %u: keys move, so a reader may get a "
             "row's later changes before its earlier ones",
             topic->name, before, topic->partition_count);
    return true;
}

static bool check_extent(const struct lookout *lookout, struct topic *topic, uint64_t extent,
                         struct error *err)
{
    if (extent < topic->extent) {
        error_format(err, ERROR_CONFIG,
                     "the topic %s has been deleted, or has lost messages, since this job wrote to "
                     "it: its end offsets added up to %llu, and now to %llu",
                     topic->name, (unsigned long long)topic->extent, (unsigned long long)extent);
        if (!lookout->routing->accepts_loss)
            return error_hint(err, "to carry on, add lost-topics=accept to the URL for one run; "
                                   "`migrate --recopy` can then send its rows again");
        log_warn("%s", err->message);
    }
    topic->extent = extent;
    return true;
}

/* The end offsets of these topics' partitions, in order; negative where there was no answer. */
static rd_kafka_topic_partition_list_t *ask_ends(const struct lookout *lookout, size_t first,
                                                 int timeout_ms)
{
    rd_kafka_topic_partition_list_t *ends = rd_kafka_topic_partition_list_new(0);
    for (size_t i = first; i < lookout->count; i++) {
        for (uint32_t partition = 0; partition < lookout->topics[i]->partition_count; partition++)
            rd_kafka_topic_partition_list_add(ends, lookout->topics[i]->name, (int32_t)partition)
                ->offset = RD_KAFKA_OFFSET_END;
    }
    rd_kafka_offsets_for_times(lookout->logbook->producer->client.handle, ends, timeout_ms);
    return ends;
}

/* False if one of them is not known. */
static bool add_up(const rd_kafka_topic_partition_t *ends, uint32_t count, uint64_t *extent)
{
    *extent = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (ends[i].err || ends[i].offset < 0)
            return false;
        *extent += (uint64_t)ends[i].offset;
    }
    return true;
}

static bool await_extent_of_last(const struct lookout *lookout, uint64_t *extent, struct error *err)
{
    struct client *client = &lookout->logbook->producer->client;
    const struct topic *topic = lookout->topics[lookout->count - 1];
    for (int wait_ms = GLANCE_MS; wait_ms < CLIENT_PATIENCE_MS; wait_ms *= 2) {
        rd_kafka_topic_partition_list_t *ends = ask_ends(lookout, lookout->count - 1, wait_ms);
        bool is_known = add_up(ends->elems, topic->partition_count, extent);
        rd_kafka_topic_partition_list_destroy(ends);
        if (is_known)
            return true;
        if (!clock_sleep_ms(wait_ms / 10))
            return stop_check(err);
    }
    return client_fail(client, RD_KAFKA_RESP_ERR__TIMED_OUT, err, "find the end of the topic %s",
                       topic->name);
}

bool lookout_add(struct lookout *lookout, struct topic *topic, struct error *err)
{
    if (topic->is_watched)
        return true;
    topic->is_watched = true;
    *ARRAY_PUSH(lookout->topics, lookout->count) = topic;
    struct topic_note before = topic->extent
                                   ? (struct topic_note){topic->partition_count, topic->extent}
                                   : logbook_topic(lookout->logbook, topic->name);
    uint64_t extent = topic->extent = before.extent;
    return (!before.extent || await_extent_of_last(lookout, &extent, err)) &&
           check_extent(lookout, topic, extent, err) &&
           check_partitions(lookout, topic, before.partition_count, err);
}

/*
 * A topic that gives no answer is no longer watched, so its next message waits for one. Otherwise a
 * deleted topic that needs no more messages would stay, and it spoils the answer for all others.
 */
bool lookout_check(struct lookout *lookout, struct error *err)
{
    if (!lookout->count ||
        clock_steady_ms() - lookout->checked_ms < (int64_t)lookout->count * PAUSE_MS_PER_TOPIC)
        return true;
    rd_kafka_topic_partition_list_t *ends = ask_ends(lookout, 0, GLANCE_MS);
    bool ok = true;
    size_t kept = 0;
    for (size_t i = 0, at = 0; i < lookout->count; i++) {
        struct topic *topic = lookout->topics[i];
        uint64_t extent;
        topic->is_watched = add_up(ends->elems + at, topic->partition_count, &extent);
        at += topic->partition_count;
        if (!topic->is_watched)
            continue;
        lookout->topics[kept++] = topic;
        ok = ok && check_extent(lookout, topic, extent, err);
    }
    lookout->count = kept;
    rd_kafka_topic_partition_list_destroy(ends);
    lookout->checked_ms = clock_steady_ms();
    return ok;
}

bool lookout_note(struct lookout *lookout, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < lookout->count; i++) {
        struct topic *topic = lookout->topics[i];
        ok = !topic->has_news || logbook_note_topic(lookout->logbook, topic, err);
        topic->has_news = false;
    }
    return ok;
}
