/*
 * The frame of a binlog event, and the small events that steer the log. Integers are little-endian.
 *
 *     time:4 type:1 server_id:4 size:4 log_pos:4 flags:2  body  [crc32:4]
 *
 * `log_pos` is the low 32 bits of the offset of the event's end. A format description opens each
 * file, and says whether events have a checksum and how long the fixed part of each body is.
 */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/error.h"

enum event_type {
    EVENT_QUERY = 2,
    EVENT_STOP = 3,
    EVENT_ROTATE = 4,
    EVENT_INTVAR = 5,
    EVENT_APPEND_BLOCK = 9,
    EVENT_DELETE_FILE = 11,
    EVENT_RAND = 13,
    EVENT_USER_VAR = 14,
    EVENT_FORMAT = 15,
    EVENT_XID = 16,
    EVENT_BEGIN_LOAD = 17,
    EVENT_EXECUTE_LOAD = 18,
    EVENT_TABLE_MAP = 19,
    EVENT_WRITE_V1 = 23,
    EVENT_UPDATE_V1 = 24,
    EVENT_DELETE_V1 = 25,
    EVENT_INCIDENT = 26,
    EVENT_HEARTBEAT = 27,
    EVENT_IGNORABLE = 28,
    EVENT_ROWS_QUERY = 29,
    EVENT_WRITE = 30,
    EVENT_UPDATE = 31,
    EVENT_DELETE = 32,
    EVENT_GTID = 33,
    EVENT_ANONYMOUS_GTID = 34,
    EVENT_PREVIOUS_GTIDS = 35,
    EVENT_TRANSACTION_CONTEXT = 36,
    EVENT_VIEW_CHANGE = 37,
    EVENT_XA_PREPARE = 38,
    EVENT_PARTIAL_UPDATE = 39,
    EVENT_PAYLOAD = 40,
    EVENT_HEARTBEAT_V2 = 41,
    EVENT_TAGGED_GTID = 42,
    EVENT_ANNOTATE_ROWS = 160, /* From here on, MariaDB's. */
    EVENT_CHECKPOINT = 161,
    EVENT_MARIADB_GTID = 162,
    EVENT_GTID_LIST = 163,
    EVENT_START_ENCRYPTION = 164,
    EVENT_PACKED_QUERY = 165,
    EVENT_PACKED_WRITE_V1 = 166, /* Then update and delete, and the same three in version 2. */
    EVENT_PACKED_WRITE = 169,
    EVENT_PACKED_DELETE = 171,
};

enum {
    EVENT_HEADER_BYTES = 19,
    EVENT_FIRST_OFFSET = 4, /* After the magic number of a file. */
    EVENT_FLAG_IN_USE = 0x01,
    EVENT_FLAG_THREAD_SPECIFIC = 0x04, /* Set, among other times, if it used a temporary table. */
    EVENT_FLAG_ARTIFICIAL = 0x20,
    EVENT_FLAG_RELAY_LOG = 0x40,
    EVENT_FLAG_IGNORABLE = 0x80,
};

#define EVENT_MAX_BYTES GIB

/* What the last format description said. Zeroed, it reads the events that come before one. */
struct log_format {
    char server_version[51];
    unsigned version; /* As 80402. */
    bool mariadb, checksums;
    uint8_t fixed_bytes[256]; /* By event type. */
};

struct event {
    uint32_t time, server_id, size, log_pos;
    uint16_t flags;
    uint8_t type;
    uint8_t fixed_bytes;
    struct cursor body;
    uint64_t offset;     /* Of its start in the file; whoever reads the log sets it. */
    bool in_transaction; /* Known only once it has been through a group. */
};

/* Reads "8.4.2-log" as 80402. */
unsigned event_version_number(const char *server_version);

/* The size that an event claims, from its first EVENT_HEADER_BYTES. */
static inline uint32_t event_claimed_size(const uint8_t *header)
{
    struct cursor size = cursor_over(header + 9, 4);
    return (uint32_t)cursor_le(&size, 4);
}

/* Checks and frames one whole event. A format description replaces `format`. */
bool event_parse(struct log_format *format, const uint8_t *bytes, size_t len, struct event *event,
                 struct error *err);
/* The same for an event inside a transaction payload, which never has a checksum. */
bool event_parse_inner(const struct log_format *format, const uint8_t *bytes, size_t len,
                       struct event *event, struct error *err);

/* The name of the type, or NULL if it is unknown. */
const char *event_type_name(uint8_t type);
/* Sets the error for a body that breaks its format, and returns false. */
bool event_malformed(const struct event *event, struct error *err);

static inline bool event_is_rows(uint8_t type)
{
    return (type >= EVENT_WRITE_V1 && type <= EVENT_DELETE_V1) ||
           (type >= EVENT_WRITE && type <= EVENT_DELETE) || type == EVENT_PARTIAL_UPDATE;
}

static inline bool event_is_gtid(uint8_t type)
{
    return type == EVENT_GTID || type == EVENT_ANONYMOUS_GTID || type == EVENT_TAGGED_GTID ||
           type == EVENT_MARIADB_GTID;
}

static inline bool event_is_heartbeat(uint8_t type)
{
    return type == EVENT_HEARTBEAT || type == EVENT_HEARTBEAT_V2;
}

/* The place that a rotation or a heartbeat names. A first-version heartbeat has only 32 bits. */
bool event_read_place(const struct event *event, struct cursor *file, uint64_t *offset,
                      struct error *err);
