/*
 * The partitions that a source's URL stands for, and places in them. A checkpoint is
 *
 *     "offsets:" topic "=" offset { "+" offset } { "," topic "=" ... }
 *
 * with an offset for each partition of the topic. One that it lacks has not been read at all.
 */
#pragma once

#include "base/buf.h"
#include "driver/group.h"
#include "kafka/client.h"

/* Fills in all but the identity. */
bool listing_read(struct client *client, struct share *out, struct arena *arena, struct error *err);
bool listing_equal(const struct share *a, const struct share *b);
/* NULL if there is none. */
struct partition *listing_find(const struct share *share, const char *topic, unsigned number);

/* `place` is earliest, now, time:... or a checkpoint. */
bool listing_locate(struct client *client, const struct share *share, const char *place,
                    int64_t *offsets, struct error *err);
/* Of each partition's `next`. */
void listing_put_checkpoint(struct buf *out, const struct share *share);
bool listing_contains(const char *checkpoint, const char *mark);
