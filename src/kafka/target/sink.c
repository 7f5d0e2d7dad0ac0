#include "kafka/target/sink.h"

#include "format/encoder.h"
#include "kafka/target/lookout.h"
#include "model/value.h"

struct sink {
    const struct sink_request *request;
    struct routing routing;
    struct producer producer;
    struct logbook logbook;
    struct lookout lookout;
    bool has_written; /* Since the last commit. */
    struct messages messages;
    struct map routes; /* The topic for each kind and subject of message. */
    struct buf key;
};

static void close_sink(void *self)
{
    struct sink *sink = self;
    lookout_free(&sink->lookout);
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
    sink->lookout = (struct lookout){&sink->logbook, &sink->routing};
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

static void put_part(struct buf *out, const char *text)
{
    buf_add(out, text ? text : "", text ? strlen(text) + 1 : 1);
}

static struct topic *find_topic(struct sink *sink, const struct message *message, struct error *err)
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
    if (!topic)
        return NULL;
    return *map_slot(&sink->routes, key->data, key->len) = topic;
}

static bool deliver(struct sink *sink, const struct message *message, struct error *err)
{
    struct topic *topic = find_topic(sink, message, err);
    if (!topic || !lookout_add(&sink->lookout, topic, err))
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
    if (!sink->has_written && !lookout_check(&sink->lookout, err))
        return false;
    sink->has_written = true;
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
    struct sink *sink = self;
    sink->has_written = false;
    return lookout_note(&sink->lookout, err) && logbook_commit(&sink->logbook, records, count, err);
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
