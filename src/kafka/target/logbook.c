#include "kafka/target/logbook.h"

#include "base/clock.h"

#include <unistd.h>

static const char record_prefix[] = "record/", topic_prefix[] = "topic/";
static const char commit_key[] = "commit", open_key[] = "open";
static const char checkpoint_key[] = "record/" SINK_CHECKPOINT_KEY;

char *logbook_name(const struct sink_request *request)
{
    struct buf name = {0};
    buf_str(&name, "_dbweir.progress.");
    topics_put_distinct(&name, client_prefix(request->target));
    buf_char(&name, '.');
    topics_put_distinct(&name, request->job);
    return buf_take(&name);
}

static void free_values(struct map *values)
{
    for (size_t i = 0; i < values->count; i++) {
        buf_free(values->entries[i].value);
        free(values->entries[i].value);
    }
    map_free(values);
    *values = (struct map){0};
}

void logbook_close(struct logbook *logbook)
{
    client_close(&logbook->reader);
    free_values(&logbook->values);
    buf_free(&logbook->key);
}

/* A value with no `data` stands for one that has been removed. */
static void store(struct map *values, const void *key, size_t key_len, const void *bytes,
                  size_t len)
{
    void **slot = map_slot(values, key, key_len);
    struct buf *value = *slot = *slot ? *slot : mem_alloc(1, sizeof *value);
    buf_free(value);
    *value = (struct buf){0};
    if (bytes)
        buf_add(value, bytes, len);
}

static bool put(struct logbook *logbook, const char *prefix, const char *key, const void *value,
                size_t len, struct error *err)
{
    logbook->key.len = 0;
    buf_str(&logbook->key, prefix);
    buf_str(&logbook->key, key);
    return producer_send(logbook->producer, logbook->topic, 0,
                         &(struct outgoing){logbook->key.data, value, logbook->key.len, len}, err);
}

static bool has_key(const rd_kafka_message_t *message, const char *key)
{
    return message->key && message->key_len == strlen(key) &&
           memcmp(message->key, key, message->key_len) == 0;
}

static void take_in(struct logbook *logbook, struct map *pending)
{
    for (size_t i = 0; i < pending->count; i++) {
        const struct map_entry *entry = &pending->entries[i];
        const struct buf *value = entry->value;
        store(&logbook->values, entry->key, entry->key_len, value->data, value->len);
    }
    free_values(pending);
}

/* Reads up to our own mark, which proves that nothing committed is still to come. */
static bool load(struct logbook *logbook, const char *mark, struct map *pending, struct error *err)
{
    struct client *reader = &logbook->reader;
    bool ok = topics_open_reader(reader, logbook->producer->client.endpoint, true, err) &&
              topics_assign(reader, logbook->topic->name, 1, TOPICS_START, err);
    for (bool ended = false; ok && !ended;) {
        rd_kafka_message_t *message = topics_next(reader, err);
        ok = message != NULL;
        if (!ok)
            break;
        if (has_key(message, open_key)) {
            ended =
                message->len == strlen(mark) && memcmp(message->payload, mark, message->len) == 0;
        } else if (message->key && !has_key(message, commit_key)) {
            store(pending, message->key, message->key_len, message->payload, message->len);
        }
        if (has_key(message, commit_key) || has_key(message, checkpoint_key))
            take_in(logbook, pending);
        rd_kafka_message_destroy(message);
    }
    if (reader->handle)
        rd_kafka_assign(reader->handle, NULL);
    return ok;
}

/* False if the job has no progress: it is new, or has been reset. */
static bool recall(struct logbook *logbook, const struct sink_request *request)
{
    bool has_progress = false;
    for (size_t i = 0; i < logbook->values.count; i++) {
        const struct map_entry *entry = &logbook->values.entries[i];
        struct buf *value = entry->value;
        if (!value->data || strncmp(entry->key, record_prefix, strlen(record_prefix)) != 0)
            continue;
        request->recall(request->context, &(struct sink_record){entry->key + strlen(record_prefix),
                                                                buf_text(value), value->len});
        store(&logbook->values, entry->key, entry->key_len, NULL, 0);
        has_progress = true;
    }
    return has_progress;
}

static bool forget_topics(struct logbook *logbook, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < logbook->values.count; i++) {
        const struct map_entry *entry = &logbook->values.entries[i];
        ok = !((struct buf *)entry->value)->data || put(logbook, entry->key, "", NULL, 0, err);
    }
    free_values(&logbook->values);
    return ok;
}

bool logbook_open(struct logbook *logbook, const struct sink_request *request, struct error *err)
{
    char *name = logbook_name(request);
    char *mark = mem_printf("%lld %d", (long long)clock_wall_us(), (int)getpid());
    struct map orphans = {0};
    logbook->topic = producer_topic(logbook->producer, name, (struct topic_shape){1, true}, err);
    bool ok = logbook->topic && put(logbook, open_key, "", mark, strlen(mark), err) &&
              producer_commit(logbook->producer, err) && load(logbook, mark, &orphans, err);
    /* The next commit must not make half of an earlier one count. */
    for (size_t i = 0; ok && i < orphans.count; i++) {
        const struct map_entry *orphan = &orphans.entries[i];
        const struct buf *value = map_get(&logbook->values, orphan->key, orphan->key_len);
        ok = put(logbook, orphan->key, "", value ? value->data : NULL, value ? value->len : 0, err);
    }
    ok = ok && (recall(logbook, request) || forget_topics(logbook, err));
    free_values(&orphans);
    free(mark);
    free(name);
    return ok;
}

struct topic_note logbook_topic(struct logbook *logbook, const char *topic)
{
    logbook->key.len = 0;
    buf_printf(&logbook->key, "%s%s", topic_prefix, topic);
    struct buf *value = map_get(&logbook->values, logbook->key.data, logbook->key.len);
    char *rest;
    uint32_t partition_count = (uint32_t)strtoul(value ? buf_text(value) : "", &rest, 10);
    return (struct topic_note){partition_count, strtoull(rest, NULL, 10)};
}

bool logbook_note_topic(struct logbook *logbook, const struct topic *topic, struct error *err)
{
    char *note = mem_printf("%u %llu", topic->partition_count, (unsigned long long)topic->extent);
    bool ok = put(logbook, topic_prefix, topic->name, note, strlen(note), err);
    free(note);
    return ok;
}

bool logbook_commit(struct logbook *logbook, const struct sink_record *records, size_t count,
                    struct error *err)
{
    /* Without a transaction, each step must have arrived before the next says that it has. */
    bool atomic = logbook->producer->transacts;
    bool ok = atomic || producer_flush(logbook->producer, err);
    for (size_t i = 0; ok && i < count; i++) {
        bool commits = !atomic && strcmp(records[i].key, SINK_CHECKPOINT_KEY) == 0;
        ok = (!commits || producer_flush(logbook->producer, err)) &&
             put(logbook, record_prefix, records[i].key, records[i].value, records[i].len, err);
    }
    return ok && (atomic || producer_flush(logbook->producer, err)) &&
           put(logbook, commit_key, "", "", 0, err) && producer_commit(logbook->producer, err);
}
