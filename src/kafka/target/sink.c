#include "kafka/target/sink.h"

#include "base/log.h"
#include "format/encoder.h"
#include "kafka/target/logbook.h"
#include "kafka/target/routing.h"
#include "model/value.h"

struct sink {
    const struct sink_request *request;
    struct routing routing;
    struct producer producer;
    struct logbook logbook;
    struct messages messages;
    struct map routes; /* The topic for each kind and subject of message. */
    struct buf key;
};

static void close_sink(void *self)
{
    struct sink *sink = self;
    logbook_close(&sink->logbook);
    producer_close(&sink->producer);
    messages_free(&sink->messages);
    map_free(&sink->routes);
    buf_free(&sink->key);
    free(sink);
}

static void *open_sink(const struct sink_request *request, struct error *err)
{
    struct sink *sink = mem_alloc(1, sizeof *sink);
    sink->request = request;
    sink->logbook.producer = &sink->producer;
    char *name = logbook_name(request);
    bool ok =
        routing_read(&sink->routing, request, err) &&
        producer_open(&sink->producer, request->target, sink->routing.exactly_once ? name : NULL,
                      sink->routing.has_barriers, err) &&
        logbook_open(&sink->logbook, request, err);
    free(name);
    if (!ok) {
        close_sink(sink);
        return NULL;
    }
    if (request->encoder->follow)
        request->encoder->follow(request->encoder, request->catalog, true);
    return sink;
}

/* With another number of partitions a key has another one, where it may overtake its own past. */
static bool check_partitions(struct sink *sink, const struct topic *topic, struct error *err)
{
    uint32_t before = logbook_partitions(&sink->logbook, topic->name);
    if (before == topic->partition_count)
        return true;
    if (before && sink->routing.has_barriers) {
        error_format(err, ERROR_CONFIG, "the topic %s had %u partitions, and now has %u",
                     topic->name, before, topic->partition_count);
        return error_hint(err, "its readers could not keep the order of changes; start a job with "
                               "another prefix and --partitions");
    }
    if (before)
        log_warn("the topic %s had %u partitions, and now has %u: keys move, so a reader may get a "
                 "row's later changes before its earlier ones",
                 topic->name, before, topic->partition_count);
    return logbook_note_partitions(&sink->logbook, topic, err);
}

static void put_part(struct buf *out, const char *text)
{
    buf_add(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static const struct topic *find_topic(struct sink *sink, const struct message *message,
                                      struct error *err)
{
    struct buf *key = &sink->key;
    key->len = 0;
    buf_char(key, (char)message->kind);
    put_part(key, message->topic);
    put_part(key, message->db);
    put_part(key, message->table);
    struct topic *topic = map_get(&sink->routes, key->data, key->len);
    if (topic)
        return topic;
    struct buf name = {0};
    routing_put_topic(&sink->routing, message, &name);
    bool is_own = message->kind == MESSAGE_DEFINITION;
    topic =
        producer_topic(&sink->producer, buf_text(&name),
                       (struct topic_shape){is_own ? 1 : sink->routing.partitions, is_own}, err);
    buf_free(&name);
    if (!topic || !check_partitions(sink, topic, err))
        return NULL;
    return *map_slot(&sink->routes, key->data, key->len) = topic;
}

static bool deliver(struct sink *sink, const struct message *message, struct error *err)
{
    const struct topic *topic = find_topic(sink, message, err);
    if (!topic)
        return false;
    const struct messages *list = &sink->messages;
    const struct outgoing outgoing = {
        messages_at(list, message->key),
        messages_at(list, message->value),
        message->key.len,
        message->value.len,
        message->header,
        messages_at(list, message->header_value),
        message->header_value.len,
    };
    if (message->route == ROUTE_HASH)
        return producer_send(&sink->producer, topic, message->hash % topic->partition_count,
                             &outgoing, err);
    bool ok = true;
    for (uint32_t partition = 0; ok && partition < topic->partition_count; partition++)
        ok = producer_send(&sink->producer, topic, partition, &outgoing, err);
    return ok;
}

static bool name_change(const struct change *change, struct error *err)
{
    if (!change_is_row(change))
        return error_wrap(err, "%s", change->txn->pos);
    struct buf key = {0};
    value_describe_key(&key, change->table, change->before ? change->before : change->after);
    error_prefix(err, "%s: %s.%s, row %s", change->txn->pos, change->table->db, change->table->name,
                 buf_text(&key));
    buf_free(&key);
    return false;
}

static bool write_batch(void *self, const struct batch *batch, struct error *err)
{
    struct sink *sink = self;
    struct encoder *encoder = sink->request->encoder;
    if (encoder->reset)
        encoder->reset(encoder);
    if (encoder->follow && batch->edit_count)
        encoder->follow(encoder, sink->request->catalog, false);
    for (const struct change *change = batch->changes;
         change < batch->changes + batch->change_count; change++) {
        messages_clear(&sink->messages);
        if (!encoder_emit(encoder, change, &sink->messages, err))
            return false;
        for (size_t i = 0; i < sink->messages.count; i++) {
            if (!deliver(sink, &sink->messages.items[i], err))
                return err->kind == ERROR_CONFIG && !sink->producer.refusal && change->txn &&
                       name_change(change, err);
        }
    }
    return true;
}

static bool commit(void *self, const struct sink_record *records, size_t count, struct error *err)
{
    return logbook_commit(&((struct sink *)self)->logbook, records, count, err);
}

const struct sink_ops sink_into_kafka = {
    .usual_format = "json",
    .check = sink_check_kafka,
    .open = open_sink,
    .write = write_batch,
    .commit = commit,
    .close = close_sink,
    .read_topic = topics_read_lines,
};
