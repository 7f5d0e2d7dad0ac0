#include "mysql/binlog/event.h"

#include <libdeflate.h>

enum {
    CRC_BYTES = 4,
    FLAGS_OFFSET = 17,
    FORMAT_FIXED_BYTES = 57, /* binlog_version:2 server_version:50 created:4 header_bytes:1 */
};

const char *event_type_name(uint8_t type)
{
    static const char *const names[256] = {
        [2] = "query",
        [3] = "stop",
        [4] = "rotate",
        [5] = "intvar",
        [9] = "append_block",
        [11] = "delete_file",
        [13] = "rand",
        [14] = "user_var",
        [15] = "format_description",
        [16] = "xid",
        [17] = "begin_load_query",
        [18] = "execute_load_query",
        [19] = "table_map",
        [23] = "write_rows_v1",
        [24] = "update_rows_v1",
        [25] = "delete_rows_v1",
        [26] = "incident",
        [27] = "heartbeat",
        [28] = "ignorable",
        [29] = "rows_query",
        [30] = "write_rows",
        [31] = "update_rows",
        [32] = "delete_rows",
        [33] = "gtid",
        [34] = "anonymous_gtid",
        [35] = "previous_gtids",
        [36] = "transaction_context",
        [37] = "view_change",
        [38] = "xa_prepare",
        [39] = "partial_update_rows",
        [40] = "transaction_payload",
        [41] = "heartbeat_v2",
        [42] = "gtid_tagged",
        [160] = "annotate_rows",
        [161] = "binlog_checkpoint",
        [162] = "mariadb_gtid",
        [163] = "gtid_list",
        [164] = "start_encryption",
        [165] = "query_compressed",
        [166] = "write_rows_compressed_v1",
        [167] = "update_rows_compressed_v1",
        [168] = "delete_rows_compressed_v1",
        [169] = "write_rows_compressed",
        [170] = "update_rows_compressed",
        [171] = "delete_rows_compressed",
    };
    return names[type];
}

bool event_malformed(const struct event *event, struct error *err)
{
    const char *name = event_type_name(event->type);
    return error_set(err, ERROR_CORRUPT, "the %s event is malformed", name ? name : "unknown");
}

unsigned event_version_number(const char *server_version)
{
    unsigned number = 0;
    for (int part = 0; part < 3; part++) {
        char *end;
        number = number * 100 + (unsigned)(strtoul(server_version, &end, 10) % 100);
        server_version = end + (*end == '.');
    }
    return number;
}

static bool read_header(const struct log_format *format, const uint8_t *bytes, size_t len,
                        struct event *event, struct error *err)
{
    struct cursor cur = cursor_over(bytes, len);
    event->time = (uint32_t)cursor_le(&cur, 4);
    event->type = cursor_u8(&cur);
    event->server_id = (uint32_t)cursor_le(&cur, 4);
    event->size = (uint32_t)cursor_le(&cur, 4);
    event->log_pos = (uint32_t)cursor_le(&cur, 4);
    event->flags = (uint16_t)cursor_le(&cur, 2);
    event->fixed_bytes = format->fixed_bytes[event->type];
    event->body = cur;
    if (cur.failed || event->size != len)
        return error_set(err, ERROR_CORRUPT, "an event of %zu bytes claims to have %u", len,
                         event->size);
    return true;
}

/* Takes the checksum off the end of the body, and compares it. */
static bool check_crc(const uint8_t *bytes, struct event *event, struct error *err)
{
    if (cursor_left(&event->body) < CRC_BYTES)
        return event_malformed(event, err);
    event->body.end -= CRC_BYTES;
    struct cursor stored = cursor_over(event->body.end, CRC_BYTES);
    size_t len = event->size - CRC_BYTES;
    uint32_t crc;
    if (event->type == EVENT_FORMAT) { /* Closing a file clears this flag and nothing else. */
        uint8_t flags = bytes[FLAGS_OFFSET] & ~EVENT_FLAG_IN_USE;
        crc = libdeflate_crc32(libdeflate_crc32(0, bytes, FLAGS_OFFSET), &flags, 1);
        crc = libdeflate_crc32(crc, bytes + FLAGS_OFFSET + 1, len - FLAGS_OFFSET - 1);
    } else {
        crc = libdeflate_crc32(0, bytes, len);
    }
    return crc == cursor_le(&stored, CRC_BYTES) ||
           error_set(err, ERROR_CORRUPT, "the event is corrupt: its checksum does not match");
}

/*
 *     binlog_version:2 server_version:50 created:4 header_bytes:1 fixed_bytes[] [algorithm:1 crc:4]
 *
 * Its own entry in `fixed_bytes` tells where that list ends, and so whether an algorithm follows.
 */
static bool read_format(struct log_format *format, const uint8_t *bytes, struct event *event,
                        struct error *err)
{
    struct log_format next = {0};
    struct cursor cur = event->body;
    uint64_t binlog_version = cursor_le(&cur, 2);
    const uint8_t *version = cursor_take(&cur, 50);
    cursor_take(&cur, 4);
    uint8_t header_bytes = cursor_u8(&cur);
    if (cursor_left(&cur) < EVENT_FORMAT || cur.at[EVENT_FORMAT - 1] < FORMAT_FIXED_BYTES)
        return event_malformed(event, err);
    size_t type_count = cur.at[EVENT_FORMAT - 1] - FORMAT_FIXED_BYTES;
    const uint8_t *fixed = cursor_take(&cur, type_count);
    size_t rest = cursor_left(&cur);
    if (!version || !fixed || (rest != 0 && rest != 1 + CRC_BYTES))
        return event_malformed(event, err);
    next.checksums = cursor_u8(&cur) != 0;
    /* Sending it out of turn, a server clears its log_pos, and mends the CRC only if they are on.
     */
    if (rest && (next.checksums || event->log_pos) && !check_crc(bytes, event, err))
        return false;
    if (binlog_version != 4 || header_bytes != EVENT_HEADER_BYTES)
        return error_set(err, ERROR_UNSUPPORTED, "binlog format %u is not supported",
                         (unsigned)binlog_version);
    memcpy(next.server_version, version, 50);
    memcpy(next.fixed_bytes + 1, fixed, type_count);
    next.version = event_version_number(next.server_version);
    next.mariadb = strstr(next.server_version, "MariaDB") != NULL;
    *format = next;
    return true;
}

bool event_parse(struct log_format *format, const uint8_t *bytes, size_t len, struct event *event,
                 struct error *err)
{
    if (!read_header(format, bytes, len, event, err))
        return false;
    if (event->type == EVENT_FORMAT)
        return read_format(format, bytes, event, err);
    return !format->checksums || check_crc(bytes, event, err);
}

bool event_parse_inner(const struct log_format *format, const uint8_t *bytes, size_t len,
                       struct event *event, struct error *err)
{
    return read_header(format, bytes, len, event, err);
}

/*
 *     rotate        offset:8 file
 *     heartbeat     file                        (the offset is log_pos)
 *     heartbeat v2  (field:L len:L value)... 0  (field 1 is the file, 2 the offset as :L)
 */
bool event_read_place(const struct event *event, struct cursor *file, uint64_t *offset,
                      struct error *err)
{
    struct cursor cur = event->body;
    *offset = event->type == EVENT_ROTATE ? cursor_le(&cur, 8) : event->log_pos;
    *file = cur;
    if (event->type == EVENT_HEARTBEAT_V2) {
        for (uint64_t field; cursor_left(&cur) && (field = cursor_lenenc(&cur));) {
            struct cursor value = cursor_slice(&cur, cursor_lenenc(&cur));
            if (field == 1)
                *file = value;
            else if (field == 2)
                *offset = cursor_lenenc(&value);
        }
    }
    return !cur.failed || event_malformed(event, err);
}
