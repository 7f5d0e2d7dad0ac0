/*
 * The place at which a Debezium connector stopped. Its offset is a JSON object:
 *
 *     {"file":"binlog.000012","pos":2210,"gtids":"…:1-148","event":2,"row":1}
 *
 * `gtids` are those before the transaction that `pos` is in. Counting from its BEGIN, `event`
 * events have been sent whole, and `row` rows of the next. Nothing here does I/O but offset_load.
 */
#pragma once

#include "base/json_read.h"
#include "mysql/binlog/place.h"

struct offset {
    struct place place;
    uint64_t event, row;
    bool in_snapshot;
};

/* The FILE of debezium:FILE; NULL for any other text, or for NULL. */
const char *offset_path(const char *from);
/*
 * These fill a zeroed offset, whose place the caller frees even after a failure. The bytes may be
 * the offset alone, Kafka Connect's answer about it, a dump of its topic, or its file of offsets.
 */
bool offset_load(struct offset *offset, const char *path, struct error *err);
bool offset_find(struct offset *offset, const char *bytes, size_t len, struct error *err);
bool offset_read(struct offset *offset, const struct json_node *node, struct error *err);
