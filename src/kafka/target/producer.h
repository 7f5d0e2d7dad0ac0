/* Sends messages, which count only once they have been committed. One thread at a time. */
#pragma once

#include "base/map.h"
#include "kafka/topics.h"

struct topic {
    const char *name;
    rd_kafka_topic_t *handle;
    uint32_t partition_count;
    uint64_t *greeted; /* For each partition, the round of its first message. */
    uint64_t extent; /* Its end offsets add up to at least this, once all that was sent is there. */
    bool has_news;   /* Set by each message. */
    bool is_watched;
};

/* It must not move once it is open. */
struct producer {
    struct client client;
    struct arena arena;
    struct map topics; /* By name. */
    bool transacts, in_transaction;
    _Atomic unsigned connections_closed;
    bool has_stray_commit; /* A copy of the last one may still be on its way. */
    uint64_t round;        /* The number of flushes so far, plus one. */
    bool has_sent;         /* In this round. */
    uint64_t fresh_round;  /* A broker may have forgotten a greeting from before this round, */
    int64_t fresh_ms;      /* which began then. */
    rd_kafka_resp_err_t refusal; /* Of the first message that could not be delivered, */
    const char *refused;         /* and which that was. */
};

/*
 * With an `id` it uses transactions, and ends those of any earlier producer of that id. The caller
 * closes it even after a failure.
 */
bool producer_open(struct producer *producer, const struct endpoint *endpoint, const char *id,
                   bool compresses, struct error *err);
/* Aborts what has not been committed. */
void producer_close(struct producer *producer);

/* Makes the topic if need be. It lasts as long as the producer. */
struct topic *producer_topic(struct producer *producer, const char *name, struct topic_shape shape,
                             struct error *err);

/* NULL stands for a null part. */
struct outgoing {
    const void *key, *value;
    size_t key_len, value_len;
    const char *header;
    const void *header_value;
    size_t header_len;
};

/* Copies the message, and waits while too much is on its way. */
bool producer_send(struct producer *producer, struct topic *topic, uint32_t partition,
                   const struct outgoing *message, struct error *err);
/* Waits until the brokers have all that was sent. */
bool producer_flush(struct producer *producer, struct error *err);
bool producer_commit(struct producer *producer, struct error *err);
