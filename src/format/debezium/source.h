/* Where a Debezium event comes from: its "source", and the members that follow it. */
#pragma once

#include "format/debezium/settings.h"
#include "format/keyed/keyed.h"

/* In the order of the message. */
enum member {
    MEMBER_VERSION,
    MEMBER_CONNECTOR,
    MEMBER_NAME,
    MEMBER_SOURCE_MS,
    MEMBER_SNAPSHOT,
    MEMBER_DB,
    MEMBER_SEQUENCE,
    MEMBER_SOURCE_US,
    MEMBER_SOURCE_NS,
    MEMBER_TABLE,
    MEMBER_SERVER,
    MEMBER_GTID,
    MEMBER_FILE,
    MEMBER_POS,
    MEMBER_ROW,
    MEMBER_THREAD,
    MEMBER_QUERY,
    MEMBER_OP, /* From here on, of the envelope. */
    MEMBER_MS,
    MEMBER_US,
    MEMBER_NS,
    MEMBER_COUNT,
};

struct event_source {
    const char *name, *db, *table; /* As JSON. */
    const struct change *change;
    uint32_t row; /* Within its event of the log. */
    char op;
    int64_t now_us;
};

/* For "op", "table" or "source.ts_ms". MEMBER_COUNT if there is none. */
enum member source_find_member(const char *path);
const char *source_member_type(enum member member);
void source_put_value(struct buf *out, const struct event_source *source, enum member member);
/* Appends "name":value, or the fields of a schema, for the members from `first` to `last`. */
void source_put(struct buf *out, const struct event_source *source, enum member first,
                enum member last);
void source_put_fields(struct buf *out, enum member first, enum member last);
/* Appends the schema's field "source". */
void source_put_schema(struct buf *out);
