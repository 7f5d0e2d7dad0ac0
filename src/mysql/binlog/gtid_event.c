/*
 *     MySQL    flags:1 uuid:16 number:8, and as far as bytes remain: 02 last_committed:8 sequence:8
 *              commit_time:7 [original_time:7] length:L version:4 [original_version:4] ticket:8
 *     tagged   format size last_required, then pairs of field id and value, all in `read_packed`
 *     MariaDB  number:8 domain:4 flags:1 [commit_id:8] [xid] extra_flags:1
 */
#include "mysql/binlog/gtid.h"

#define HAS_ORIGINAL_TIME (1ULL << 55)

static void read_classic(struct cursor *cur, struct gtid_event *out)
{
    out->flags = cursor_u8(cur);
    const uint8_t *uuid = cursor_take(cur, 16);
    if (uuid)
        memcpy(out->gtid.origin.uuid, uuid, 16);
    out->gtid.number = cursor_le(cur, 8);
    if (cursor_left(cur) < 17 || cursor_u8(cur) != 2)
        return;
    out->last_committed = (int64_t)cursor_le(cur, 8);
    out->sequence = (int64_t)cursor_le(cur, 8);
    /* OceanBase has the commit's seconds and microseconds there, which no logical clock could be.
     */
    out->is_oceanbase = out->last_committed > 1000000000 && out->last_committed <= UINT32_MAX &&
                        out->sequence >= 0 && out->sequence < 1000000;
    if (out->is_oceanbase)
        out->commit_time_us = out->original_time_us = out->last_committed * 1000000 + out->sequence;
    if (cursor_left(cur) < 7)
        return;
    uint64_t time_us = cursor_le(cur, 7);
    out->commit_time_us = (int64_t)(time_us & ~HAS_ORIGINAL_TIME);
    out->original_time_us = (int64_t)(time_us & HAS_ORIGINAL_TIME ? cursor_le(cur, 7) : time_us);
    if (cursor_left(cur))
        out->transaction_bytes = cursor_lenenc(cur);
    if (cursor_left(cur) < 4)
        return;
    uint64_t version = cursor_le(cur, 4);
    out->version = version & INT32_MAX;
    out->original_version = (unsigned)(version > INT32_MAX ? cursor_le(cur, 4) : version);
    if (cursor_left(cur) >= 8)
        out->commit_group = cursor_le(cur, 8);
}

/* The count of low 1 bits in the first byte, plus one, is the size; FF means 8 plain bytes. */
static uint64_t read_packed(struct cursor *cur)
{
    uint8_t first = cursor_u8(cur);
    if (first == 0xff)
        return cursor_le(cur, 8);
    unsigned size = (unsigned)__builtin_ctz(~(unsigned)first) + 1;
    return (cursor_le(cur, size - 1) << 8 | first) >> size;
}

static int64_t read_zigzag(struct cursor *cur)
{
    uint64_t value = read_packed(cur);
    return (int64_t)(value >> 1) ^ -(int64_t)(value & 1);
}

static void read_tagged(struct cursor *cur, struct gtid_event *out)
{
    enum {
        LAST_KNOWN_FIELD = 11
    };
    read_packed(cur);
    read_packed(cur);
    if (read_packed(cur) > LAST_KNOWN_FIELD)
        cursor_fail(cur);
    struct gtid_origin *origin = &out->gtid.origin;
    for (uint64_t field; cursor_left(cur) && (field = read_packed(cur)) <= LAST_KNOWN_FIELD;) {
        switch (field) {
        case 0:
            out->flags = (uint8_t)read_packed(cur);
            break;
        case 1:
            for (size_t i = 0; i < sizeof origin->uuid; i++)
                origin->uuid[i] = (uint8_t)read_packed(cur);
            break;
        case 2:
            out->gtid.number = (uint64_t)read_zigzag(cur);
            break;
        case 3: {
            struct cursor tag = cursor_slice(cur, read_packed(cur));
            if (cursor_left(&tag) < sizeof origin->tag)
                memcpy(origin->tag, tag.at, cursor_left(&tag));
            else
                cursor_fail(cur);
            break;
        }
        case 4:
            out->last_committed = read_zigzag(cur);
            break;
        case 5:
            out->sequence = read_zigzag(cur);
            break;
        case 6:
            out->commit_time_us = out->original_time_us = (int64_t)read_packed(cur);
            break;
        case 7:
            out->original_time_us = (int64_t)read_packed(cur);
            break;
        case 8:
            out->transaction_bytes = read_packed(cur);
            break;
        case 9:
            out->version = out->original_version = (unsigned)read_packed(cur);
            break;
        case 10:
            out->original_version = (unsigned)read_packed(cur);
            break;
        default:
            out->commit_group = read_packed(cur);
        }
    }
}

static void read_mariadb(struct cursor *cur, struct gtid_event *out)
{
    enum {
        HAS_COMMIT_ID = 0x02,
        HAS_XID = 0xc0,
    };
    out->gtid.number = cursor_le(cur, 8);
    out->gtid.domain = (uint32_t)cursor_le(cur, 4);
    out->flags = cursor_u8(cur);
    if (out->flags & HAS_COMMIT_ID)
        out->commit_group = cursor_le(cur, 8);
    if (out->flags & HAS_XID) {
        out->xa_id = *cur;
        cursor_take(cur, 4);
        size_t len = cursor_u8(cur);
        cursor_take(cur, len + cursor_u8(cur));
    }
    if (cursor_left(cur))
        out->extra_flags = cursor_u8(cur);
}

bool gtid_event_parse(const struct event *event, struct gtid_event *out, struct error *err)
{
    struct cursor cur = event->body;
    *out = (struct gtid_event){0};
    if (event->type == EVENT_MARIADB_GTID) {
        out->gtid.kind = GTID_MARIADB;
        out->gtid.server_id = event->server_id;
        read_mariadb(&cur, out);
    } else {
        if (event->type == EVENT_TAGGED_GTID)
            read_tagged(&cur, out);
        else
            read_classic(&cur, out);
        out->gtid.kind = out->gtid.number ? GTID_MYSQL : GTID_NONE;
    }
    return (!cur.failed && out->gtid.number < INT64_MAX) || event_malformed(event, err);
}
