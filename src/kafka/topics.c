#include "kafka/topics.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/number.h"

#include <ctype.h>
#include <xxhash.h>

enum {
    METADATA_PAUSE_MS = 20,
    MOST_PARTITIONS = 100000,
};

bool topics_put_name(struct buf *out, const char *name)
{
    bool is_legal = true;
    for (const uint8_t *at = (const uint8_t *)name; *at; at++) {
        bool allowed = *at < 0x80 && (isalnum(*at) || strchr("._-", *at));
        is_legal &= allowed;
        if ((*at & 0xc0) != 0x80)
            buf_char(out, (char)(allowed ? *at : '_'));
    }
    return is_legal;
}

void topics_put_distinct(struct buf *out, const char *name)
{
    if (!topics_put_name(out, name))
        buf_printf(out, "-%08x", (unsigned)XXH3_64bits(name, strlen(name)));
}

bool topics_count(struct client *client, const char *name, uint32_t *count, struct error *err)
{
    rd_kafka_topic_t *topic = rd_kafka_topic_new(client->handle, name, NULL);
    const struct rd_kafka_metadata *metadata = NULL;
    rd_kafka_resp_err_t code =
        topic ? rd_kafka_metadata(client->handle, false, topic, &metadata, CLIENT_PATIENCE_MS)
              : rd_kafka_last_error();
    *count = 0;
    if (!code && metadata && metadata->topic_cnt) {
        code = metadata->topics->err;
        *count = code ? 0 : (uint32_t)metadata->topics->partition_cnt;
    }
    if (metadata)
        rd_kafka_metadata_destroy(metadata);
    if (topic)
        rd_kafka_topic_destroy(topic);
    return !code || code == RD_KAFKA_RESP_ERR_UNKNOWN_TOPIC_OR_PART ||
           code == RD_KAFKA_RESP_ERR_LEADER_NOT_AVAILABLE ||
           client_fail(client, code, err, "look up the topic %s", name);
}

bool topics_read_number(const struct endpoint *endpoint, const char *key, int *number,
                        struct error *err)
{
    const char *text = endpoint_property(endpoint, key);
    uint64_t value;
    if (!text)
        return true;
    if (!number_parse_u64(text, strlen(text), &value) || !value || value > MOST_PARTITIONS)
        return error_set(err, ERROR_USAGE, "%s is %s, and must be a number from 1 to %d", key, text,
                         MOST_PARTITIONS);
    *number = (int)value;
    return true;
}

/* Waits for the answer to the one request on `queue`, which it destroys. */
static rd_kafka_event_t *await_answer(rd_kafka_queue_t *queue)
{
    rd_kafka_event_t *event = NULL;
    while (!event && !stop_requested())
        event = rd_kafka_queue_poll(queue, CLIENT_POLL_MS);
    rd_kafka_queue_destroy(queue);
    return event;
}

static void add_settings(struct client *client, rd_kafka_NewTopic_t *topic, bool compacted)
{
    static const char prefix[] = "new-topic.";
    const struct endpoint *endpoint = client->endpoint;
    const char *largest = endpoint_property(endpoint, "message.max.bytes");
    if (largest && !endpoint_property(endpoint, "new-topic.max.message.bytes"))
        rd_kafka_NewTopic_set_config(topic, "max.message.bytes", largest);
    if (compacted)
        rd_kafka_NewTopic_set_config(topic, "cleanup.policy", "compact");
    for (size_t i = 0; !compacted && i < endpoint->property_count; i++) {
        const struct property *property = &endpoint->properties[i];
        if (strncmp(property->key, prefix, strlen(prefix)) == 0)
            rd_kafka_NewTopic_set_config(topic, property->key + strlen(prefix), property->value);
    }
}

/* Only closed segments are compacted, so small ones keep our own topics quick to read. */
static bool create(struct client *client, const char *name, struct topic_shape shape,
                   bool small_segments, struct error *err)
{
    int replicas = -1;
    char problem[256];
    if (!topics_read_number(client->endpoint, "replicas", &replicas, err))
        return false;
    rd_kafka_NewTopic_t *topic =
        rd_kafka_NewTopic_new(name, shape.partitions, replicas, problem, sizeof problem);
    if (!topic)
        return error_set(err, ERROR_USAGE, "cannot make the topic %s: %s", name, problem);
    add_settings(client, topic, shape.compacted);
    if (small_segments)
        rd_kafka_NewTopic_set_config(topic, "segment.bytes", "8388608");
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client->handle);
    rd_kafka_CreateTopics(client->handle, &topic, 1, NULL, queue);
    rd_kafka_NewTopic_destroy(topic);
    rd_kafka_event_t *event = await_answer(queue);
    if (!event)
        return stop_check(err);
    rd_kafka_resp_err_t code = rd_kafka_event_error(event);
    const char *why = NULL;
    if (!code) {
        const rd_kafka_topic_result_t *result = *rd_kafka_CreateTopics_result_topics(
            rd_kafka_event_CreateTopics_result(event), &(size_t){0});
        code = rd_kafka_topic_result_error(result);
        why = rd_kafka_topic_result_error_string(result);
    }
    bool ok = !code || code == RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS ||
              client_fail(client, code, err, "make the topic %s%s%s%s", name, why ? " (" : "",
                          why ? why : "", why ? ")" : "");
    rd_kafka_event_destroy(event);
    if (!code && !shape.compacted)
        log_info("made the topic %s", name);
    return ok;
}

/* A cluster that does not show its settings is trusted. */
static bool check_compacted(struct client *client, const char *name, struct error *err)
{
    rd_kafka_ConfigResource_t *asked = rd_kafka_ConfigResource_new(RD_KAFKA_RESOURCE_TOPIC, name);
    rd_kafka_queue_t *queue = rd_kafka_queue_new(client->handle);
    rd_kafka_DescribeConfigs(client->handle, &asked, 1, NULL, queue);
    rd_kafka_ConfigResource_destroy(asked);
    rd_kafka_event_t *event = await_answer(queue);
    if (!event)
        return stop_check(err);
    size_t count = 0;
    const rd_kafka_ConfigEntry_t **entries = NULL;
    if (!rd_kafka_event_error(event))
        entries = rd_kafka_ConfigResource_configs(
            *rd_kafka_DescribeConfigs_result_resources(rd_kafka_event_DescribeConfigs_result(event),
                                                       &count),
            &count);
    bool ok = true;
    for (size_t i = 0; ok && entries && i < count; i++) {
        const char *value = rd_kafka_ConfigEntry_value(entries[i]);
        if (value && strcmp(rd_kafka_ConfigEntry_name(entries[i]), "cleanup.policy") == 0 &&
            strcmp(value, "compact") != 0) {
            error_format(
                err, ERROR_CONFIG,
                "the topic %s has cleanup.policy=%s, and would lose what dbweir keeps there", name,
                value);
            ok = error_hint(err, "set its cleanup.policy to compact");
        }
    }
    rd_kafka_event_destroy(event);
    return ok;
}

bool topics_ensure(struct client *client, const char *name, struct topic_shape shape,
                   uint32_t *count, struct error *err)
{
    if (!topics_count(client, name, count, err))
        return false;
    if (*count)
        return !shape.compacted || check_compacted(client, name, err);
    /* Hosted clusters have rules for the size of segments. */
    if (!create(client, name, shape, shape.compacted, err) &&
        !(shape.compacted && err->kind == ERROR_CONFIG && create(client, name, shape, false, err)))
        return false;
    for (int64_t start_ms = clock_steady_ms(); topics_count(client, name, count, err);) {
        if (*count)
            return true;
        if (clock_steady_ms() - start_ms > CLIENT_PATIENCE_MS)
            return client_fail(client, RD_KAFKA_RESP_ERR__TIMED_OUT, err, "wait for the topic %s",
                               name);
        if (!clock_sleep_ms(METADATA_PAUSE_MS))
            return stop_check(err);
    }
    return false;
}

bool topics_open_reader(struct client *client, const struct endpoint *endpoint, bool committed,
                        struct error *err)
{
    const struct property defaults[] = {{"group.id", "dbweir"}, {0}};
    const struct property fixed[] = {
        {"isolation.level", committed ? "read_committed" : "read_uncommitted"},
        {"enable.auto.commit", "false"},
        {"enable.partition.eof", "true"},
        {"auto.offset.reset", "earliest"},
        {"fetch.wait.max.ms", "20"},
        {"fetch.error.backoff.ms", "20"},
        {"partition.assignment.strategy", "roundrobin"},
        {0},
    };
    return client_open(client, endpoint,
                       (struct client_setup){RD_KAFKA_CONSUMER, NULL, defaults, fixed}, err);
}

bool topics_assign(struct client *client, const char *name, uint32_t count, int64_t offset,
                   struct error *err)
{
    rd_kafka_topic_partition_list_t *list = rd_kafka_topic_partition_list_new((int)count);
    for (uint32_t i = 0; i < count; i++)
        rd_kafka_topic_partition_list_add(list, name, (int32_t)i)->offset = offset;
    rd_kafka_resp_err_t code = rd_kafka_assign(client->handle, list);
    rd_kafka_topic_partition_list_destroy(list);
    return !code || client_fail(client, code, err, "read the topic %s", name);
}

rd_kafka_message_t *topics_next(struct client *client, struct error *err)
{
    rd_kafka_resp_err_t code = RD_KAFKA_RESP_ERR__TIMED_OUT;
    for (int64_t start_ms = clock_steady_ms(); clock_steady_ms() - start_ms < CLIENT_PATIENCE_MS;) {
        if (!stop_check(err))
            return NULL;
        rd_kafka_message_t *message = rd_kafka_consumer_poll(client->handle, CLIENT_POLL_MS);
        if (!message)
            continue;
        if (!message->err || message->err == RD_KAFKA_RESP_ERR__PARTITION_EOF)
            return message;
        bool is_of_topic = message->rkt != NULL; /* The group is named, but not used. */
        code = message->err;
        rd_kafka_message_destroy(message);
        if (is_of_topic)
            break;
    }
    client_fail(client, code, err, "read a topic");
    return NULL;
}

bool topics_read_lines(const struct endpoint *cluster, const char *name, struct buf *lines,
                       struct error *err)
{
    struct client client = {0};
    uint32_t count = 0;
    bool ok = topics_open_reader(&client, cluster, true, err) &&
              topics_count(&client, name, &count, err) &&
              (!count || topics_assign(&client, name, 1, TOPICS_START, err));
    for (bool ended = !count; ok && !ended;) {
        rd_kafka_message_t *message = topics_next(&client, err);
        ok = message != NULL;
        if (!ok)
            break;
        ended = message->err;
        if (!ended && message->payload) {
            buf_add(lines, message->payload, message->len);
            buf_char(lines, '\n');
        }
        rd_kafka_message_destroy(message);
    }
    client_close(&client);
    return ok;
}
