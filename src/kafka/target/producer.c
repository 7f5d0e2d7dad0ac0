#include "kafka/target/producer.h"

#include "base/clock.h"
#include "base/number.h"

#include <stdio.h>
#include <unistd.h>

#define QUEUE_BYTES (16 * MIB)

enum {
    STEP_MS = 1000, /* Of a long wait, between looks at the clock and at a request to stop. */
    ABORT_MS = 3000,
    REMEMBERED_MS = 600000, /* Far less than brokers keep an idle producer in mind. */
};

static void on_failed_delivery(rd_kafka_t *handle, const rd_kafka_message_t *message, void *opaque)
{
    (void)handle;
    struct producer *producer = ((struct client *)opaque)->owner;
    if (!message->err || producer->refusal)
        return;
    producer->refusal = message->err;
    producer->refused = arena_printf(&producer->arena, "deliver a message of %zu bytes to %s",
                                     message->len, rd_kafka_topic_name(message->rkt));
}

/* On one of the library's threads, before it sends again what was unanswered. */
static int on_close(int fd, void *opaque)
{
    struct producer *producer = ((struct client *)opaque)->owner;
    producer->connections_closed++;
    return close(fd);
}

/* What the brokers refused says more than the failed transaction that follows from it. */
static bool fail(struct producer *producer, rd_kafka_resp_err_t code, const char *what,
                 struct error *err)
{
    rd_kafka_poll(producer->client.handle, 0);
    if (rd_kafka_fatal_error(producer->client.handle, NULL, 0))
        return client_fail(&producer->client, RD_KAFKA_RESP_ERR__FATAL, err, "%s", what);
    return client_fail(&producer->client, producer->refusal ? producer->refusal : code, err, "%s",
                       producer->refusal ? producer->refused : what);
}

/* Repeats a step of a transaction for as long as the library can resume it. */
static bool persist(struct producer *producer, rd_kafka_error_t *(*step)(rd_kafka_t *, int),
                    const char *what, struct error *err)
{
    for (int64_t start_ms = clock_steady_ms();;) {
        rd_kafka_error_t *failure = step(producer->client.handle, STEP_MS);
        if (!failure)
            return true;
        rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
        bool resumes = rd_kafka_error_is_retriable(failure);
        rd_kafka_error_destroy(failure);
        if (!resumes || clock_steady_ms() - start_ms > CLIENT_PATIENCE_MS)
            return fail(producer, code, what, err);
        rd_kafka_poll(producer->client.handle, 0);
        if (producer->client.all_down && !stop_check(err))
            return false;
    }
}

bool producer_open(struct producer *producer, const struct endpoint *endpoint, const char *id,
                   bool compresses, struct error *err)
{
    const char *largest = endpoint_property(endpoint, "message.max.bytes");
    uint64_t largest_bytes = 0;
    if (largest && !number_parse_u64(largest, strlen(largest), &largest_bytes))
        largest_bytes = 0;
    const struct property defaults[] = {
        {"queue.buffering.max.kbytes",
         arena_printf(&producer->arena, "%zu", (QUEUE_BYTES + (size_t)largest_bytes) / KIB)},
        {"transactional.id", id},
        {"transaction.timeout.ms", id ? "900000" : NULL},
        {"enable.idempotence", "true"},
        {"compression.type", compresses ? "lz4" : NULL},
        {"retry.backoff.ms", "20"},
        {"linger.ms", "20"}, /* A broker's work goes by requests. No commit waits for this. */
        {0},
    };
    const struct property fixed[] = {
        {"delivery.report.only.error", "true"},
        {"acks", "all"},
        {"isolation.level", "read_uncommitted"}, /* For the true ends of topics. */
        {"socket.max.fails", "1"}, /* A request that times out closes its connection. */
        {0},
    };
    rd_kafka_conf_t *conf = rd_kafka_conf_new();
    rd_kafka_conf_set_dr_msg_cb(conf, on_failed_delivery);
    rd_kafka_conf_set_closesocket_cb(conf, on_close);
    producer->client.owner = producer;
    producer->round = producer->fresh_round = 1;
    if (!client_open(&producer->client, endpoint,
                     (struct client_setup){RD_KAFKA_PRODUCER, conf, defaults, fixed}, err))
        return false;
    if (!id && *client_setting(&producer->client, "transactional.id", &producer->arena))
        return error_set(err, ERROR_USAGE, "transactional.id does not go with at-least-once");
    producer->transacts = id != NULL;
    return !id || persist(producer, rd_kafka_init_transactions, "begin to use transactions", err);
}

void producer_close(struct producer *producer)
{
    rd_kafka_t *handle = producer->client.handle;
    /* Until it is aborted, here or by the next producer, it holds up every reader. */
    if (handle && producer->in_transaction)
        rd_kafka_error_destroy(rd_kafka_abort_transaction(handle, ABORT_MS));
    if (handle) {
        rd_kafka_purge(handle, RD_KAFKA_PURGE_F_QUEUE | RD_KAFKA_PURGE_F_INFLIGHT);
        rd_kafka_poll(handle, 0);
    }
    for (size_t i = 0; i < producer->topics.count; i++) {
        const struct topic *topic = producer->topics.entries[i].value;
        rd_kafka_topic_destroy(topic->handle);
    }
    client_close(&producer->client);
    map_free(&producer->topics);
    arena_free(&producer->arena);
}

struct topic *producer_topic(struct producer *producer, const char *name, struct topic_shape shape,
                             struct error *err)
{
    struct topic *known = map_get(&producer->topics, name, strlen(name));
    if (known)
        return known;
    struct topic topic = {arena_strdup(&producer->arena, name),
                          rd_kafka_topic_new(producer->client.handle, name, NULL)};
    if (!topic.handle) {
        client_fail(&producer->client, rd_kafka_last_error(), err, "use the topic %s", name);
        return NULL;
    }
    if (!topics_ensure(&producer->client, name, shape, &topic.partition_count, err)) {
        rd_kafka_topic_destroy(topic.handle);
        return NULL;
    }
    topic.greeted = arena_zalloc(&producer->arena, topic.partition_count * sizeof *topic.greeted);
    return *map_slot(&producer->topics, name, strlen(name)) =
               arena_copy(&producer->arena, &topic, sizeof topic);
}

static rd_kafka_resp_err_t enqueue(struct producer *producer, const struct topic *topic,
                                   uint32_t partition, const struct outgoing *message)
{
    if (message->header)
        return rd_kafka_producev(
            producer->client.handle, RD_KAFKA_V_RKT(topic->handle),
            RD_KAFKA_V_PARTITION((int32_t)partition), RD_KAFKA_V_MSGFLAGS(RD_KAFKA_MSG_F_COPY),
            RD_KAFKA_V_KEY(message->key, message->key_len),
            RD_KAFKA_V_VALUE((void *)message->value, message->value_len),
            RD_KAFKA_V_HEADER(message->header, message->header_value, (ssize_t)message->header_len),
            RD_KAFKA_V_END);
    return rd_kafka_produce(topic->handle, (int32_t)partition, RD_KAFKA_MSG_F_COPY,
                            (void *)message->value, message->value_len, message->key,
                            message->key_len, NULL)
               ? rd_kafka_last_error()
               : RD_KAFKA_RESP_ERR_NO_ERROR;
}

/*
 * A request to commit names no transaction, but only the producer (KIP-890). One that was given up
 * for lost, and sent again, may yet arrive and commit a part of the next. A new producer fences it.
 */
static bool begin(struct producer *producer, struct error *err)
{
    if (producer->has_stray_commit)
        return error_set(err, ERROR_RETRY, "%s: a connection broke during a commit",
                         producer->client.endpoint->display);
    rd_kafka_error_t *failure = rd_kafka_begin_transaction(producer->client.handle);
    rd_kafka_resp_err_t code = rd_kafka_error_code(failure);
    rd_kafka_error_destroy(failure);
    producer->in_transaction = !code;
    return !code || fail(producer, code, "begin a transaction", err);
}

/* One round of a wait for the brokers, which began at `start_ms`. */
static bool may_wait(struct producer *producer, int64_t start_ms, struct error *err)
{
    if (producer->refusal || clock_steady_ms() - start_ms > CLIENT_PATIENCE_MS)
        return fail(producer, RD_KAFKA_RESP_ERR__TIMED_OUT, "deliver messages", err);
    return !producer->client.all_down || stop_check(err);
}

/*
 * A partition that does not know a producer takes any sequence number as its first (KAFKA-15591).
 * If the first write is turned away and the second is not, the library reports both as delivered.
 * So the first message to a partition, its greeting, is acknowledged before another is queued.
 */
static bool await_greeting(struct producer *producer, uint64_t *greeted, struct error *err)
{
    if (*greeted == producer->round && !producer_flush(producer, err))
        return false;
    if (!producer->has_sent && clock_steady_ms() - producer->fresh_ms > REMEMBERED_MS) {
        producer->fresh_round = producer->round;
        producer->fresh_ms = clock_steady_ms();
    }
    producer->has_sent = true;
    if (*greeted < producer->fresh_round)
        *greeted = producer->round;
    return true;
}

bool producer_send(struct producer *producer, struct topic *topic, uint32_t partition,
                   const struct outgoing *message, struct error *err)
{
    if ((producer->transacts && !producer->in_transaction && !begin(producer, err)) ||
        !await_greeting(producer, &topic->greeted[partition], err))
        return false;
    topic->extent++;
    topic->has_news = true;
    rd_kafka_resp_err_t code = enqueue(producer, topic, partition, message);
    for (int64_t start_ms = code ? clock_steady_ms() : 0; code == RD_KAFKA_RESP_ERR__QUEUE_FULL;) {
        if (!rd_kafka_outq_len(producer->client.handle) && message->value_len > QUEUE_BYTES) {
            code = RD_KAFKA_RESP_ERR_MSG_SIZE_TOO_LARGE;
            break;
        }
        rd_kafka_poll(producer->client.handle, 1);
        if (!may_wait(producer, start_ms, err))
            return false;
        code = enqueue(producer, topic, partition, message);
    }
    if (!code)
        return true;
    char what[400];
    snprintf(what, sizeof what, "send a message of %zu bytes to %s",
             message->key_len + message->value_len, topic->name);
    return fail(producer, code, what, err);
}

bool producer_flush(struct producer *producer, struct error *err)
{
    int64_t start_ms = clock_steady_ms();
    /* No success is reported, so the library sees one only at its next look, after up to 10 ms. */
    for (int wait_ms = 1; rd_kafka_flush(producer->client.handle, wait_ms) || producer->refusal;) {
        if (!may_wait(producer, start_ms, err))
            return false;
        wait_ms = clock_steady_ms() - start_ms < CLIENT_POLL_MS ? 1 : CLIENT_POLL_MS;
    }
    producer->client.all_down = false;
    producer->round++;
    producer->has_sent = false;
    return true;
}

bool producer_commit(struct producer *producer, struct error *err)
{
    if (!producer_flush(producer, err))
        return false;
    if (!producer->in_transaction)
        return true;
    unsigned closed = producer->connections_closed;
    producer->in_transaction =
        !persist(producer, rd_kafka_commit_transaction, "commit a transaction", err);
    producer->has_stray_commit = producer->connections_closed != closed;
    if (producer->in_transaction && err->kind == ERROR_TRANSIENT)
        err->kind = ERROR_COMMIT_UNKNOWN;
    return !producer->in_transaction;
}
