/* What a format makes of a change for a target that has topics, keys and partitions. */
#pragma once

#include "base/buf.h"
#include "base/error.h"
#include "model/table.h"

enum message_kind {
    MESSAGE_ROW,
    MESSAGE_SCHEMA, /* DDL. */
    MESSAGE_HEARTBEAT,
    MESSAGE_TRANSACTION, /* A begin or a commit. */
    MESSAGE_DEFINITION,  /* Readers need the last of each key for ever: its topic is compacted. */
};

enum message_route {
    ROUTE_HASH, /* To partition `hash` modulo their number. A hash of 0 is always the first. */
    ROUTE_ALL,  /* To every partition of the topic. */
};

/* Some of the bytes of a list of messages. Zeroed it is null, which is not the same as empty. */
struct message_part {
    size_t start, len;
    bool present;
};

/* Its texts last until the encoder is next called. */
struct message {
    enum message_kind kind;
    enum message_route route;
    uint32_t hash;
    const char *topic;      /* Where this format's readers look for it; NULL if it has no rule. */
    const char *db, *table; /* What it is about; either may be NULL. */
    struct message_part key, value; /* A null value is a tombstone. */
    const char *header;             /* The name of its one header, or NULL. */
    struct message_part header_value;
};

/* A zeroed list is empty and ready. */
struct messages {
    struct buf bytes;
    struct message *items;
    size_t count, capacity;
};

/* Appends a message that is zeroed but for its kind. Valid until the next is added. */
static inline struct message *messages_add(struct messages *list, enum message_kind kind)
{
    if (list->count == list->capacity) {
        list->capacity = list->capacity * 2 + 4;
        list->items = mem_resize(list->items, list->capacity, sizeof *list->items);
    }
    list->items[list->count] = (struct message){.kind = kind};
    return &list->items[list->count++];
}

/* What has been appended to `bytes` since it had the length `start`. */
static inline struct message_part messages_since(const struct messages *list, size_t start)
{
    return (struct message_part){start, list->bytes.len - start, true};
}

/* NULL for a null part. Valid until more is appended. */
static inline const char *messages_at(const struct messages *list, struct message_part part)
{
    return !part.present ? NULL : part.len ? list->bytes.data + part.start : "";
}

static inline void messages_clear(struct messages *list)
{
    list->bytes.len = list->count = 0;
}

void messages_free(struct messages *list);

/* A message that is already in a topic. */
struct topic_entry {
    uint32_t partition;
    const char *key, *value; /* NULL if null. */
    size_t key_len, value_len;
};

/* The newest few messages of each partition. */
struct topic_sample {
    uint32_t partition_count; /* 0 if there is no such topic. */
    struct topic_entry *entries;
    size_t count;
};

struct topic_reader {
    /* Reads the topic to which such a message would go. The sample lasts until the next call. */
    bool (*sample)(void *self, const char *usual_topic, const struct table *table,
                   struct topic_sample *out, struct error *err);
    void *self;
};

/* The hash by which Kafka's Java client, and so Kafka Connect, places a key. */
uint32_t message_hash_murmur2(const void *key, size_t len);
/* Java's String.hashCode, carried on from `hash` over UTF-8 text. A new string starts from 0. */
uint32_t message_hash_java(uint32_t hash, const char *text, size_t len);
/* The magnitude of such a hash, which Java takes to be signed. */
static inline uint32_t message_hash_magnitude(uint32_t hash)
{
    return hash >> 31 ? 0 - hash : hash;
}
