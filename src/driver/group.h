/*
 * A source whose log has partitions, which the processes of a group share out among themselves.
 * Order holds within a partition, and across a topic's partitions only at its barriers.
 */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct capture_request;

struct partition {
    const char *topic;
    unsigned number;
    bool mine;
    int64_t next; /* The offset after all that has been given out. */
    /*
     * What stands at `next` and holds up the rest, or NULL. If it has a checkpoint, every partition
     * of the topic has a barrier by that name. If not, it is DDL whose order is not known.
     */
    struct batch *barrier;
};

/* Steps over it. */
static inline void partition_pass(struct partition *partition)
{
    batch_unref(partition->barrier);
    partition->barrier = NULL;
    partition->next++;
}

struct share {
    const char *identity;         /* The same under any address. */
    struct partition *partitions; /* All of them, in the same order for every member. */
    size_t count;
};

enum share_event {
    SHARE_KEPT,
    SHARE_GIVEN, /* Some partitions are now `mine`. Set their `next`, and call `start`. */
    SHARE_TAKEN, /* They pass to others at the next `read`. */
};

/* One thread at a time. When the list of partitions changes, `read` fails with ERROR_RETRY. */
struct group_ops {
    /* Borrows the request. Without a `group`, all partitions are its own at once. */
    void *(*open)(const struct capture_request *request, const char *group, struct share **share,
                  struct error *err);
    /* Gives each partition's offset for a place as --from has it. */
    bool (*locate)(void *self, const char *place, int64_t *offsets, struct error *err);
    bool (*start)(void *self, struct error *err);
    /* Fills an empty batch with rows, waiting at most `timeout_ms` for the first. */
    bool (*read)(void *self, struct batch *out, int timeout_ms, enum share_event *event,
                 struct error *err);
    /* Shows the source's own tools how far the partitions have been applied. */
    void (*confirm)(void *self);
    void (*close)(void *self); /* Accepts NULL. */
};

/* The number of partitions of the topic whose first is at `first`. */
size_t share_topic_size(const struct share *share, size_t first);
/* Fails, saying that the partitions of a topic wait at different barriers. */
bool share_refuse_barriers(const char *topic, struct error *err);
