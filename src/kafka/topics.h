/* Naming, making and looking at topics. */
#pragma once

#include "base/buf.h"
#include "kafka/client.h"

/* Appends a name with _ for each character that Kafka forbids. False if there was one. */
bool topics_put_name(struct buf *out, const char *name);
/* The same, but different names stay different. */
void topics_put_distinct(struct buf *out, const char *name);

/* The number of a topic's partitions; 0 if there is no such topic. */
bool topics_count(struct client *client, const char *name, uint32_t *count, struct error *err);

struct topic_shape {
    int partitions; /* -1 leaves it to the cluster. */
    bool compacted; /* One of our own, which must keep the last message of each key for ever. */
};

/* Makes the topic unless it exists, and gives the number of partitions that it has. */
bool topics_ensure(struct client *client, const char *name, struct topic_shape shape,
                   uint32_t *count, struct error *err);

/* Reads a number from the URL. It leaves `number` alone if there is none. */
bool topics_read_number(const struct endpoint *endpoint, const char *key, int *number,
                        struct error *err);

/* Opens a consumer that is told its partitions, and that reports their ends. */
bool topics_open_reader(struct client *client, const struct endpoint *endpoint, bool committed,
                        struct error *err);
enum {
    TOPICS_START = 0 /* Or the first that is left. Asking for that one takes half a second. */
};

/* Has it read partitions 0 to `count` - 1, each from `offset`. */
bool topics_assign(struct client *client, const char *name, uint32_t count, int64_t offset,
                   struct error *err);
/* Waits for a message, for the caller to destroy. That of a partition's end has `err` set. */
rd_kafka_message_t *topics_next(struct client *client, struct error *err);

/* Appends each committed value of a topic's first partition, as a line. It may be missing. */
bool topics_read_lines(const struct endpoint *cluster, const char *name, struct buf *lines,
                       struct error *err);
