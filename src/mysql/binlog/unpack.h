/* The compression inside a binlog: MySQL's transaction payloads, and MariaDB's events and columns.
 */
#pragma once

#include "base/arena.h"
#include "mysql/binlog/event.h"

/* Reusable decompressors and their memory. Zeroed, it is ready. */
struct unpacker {
    struct ZSTD_DCtx_s *zstd;
    struct libdeflate_decompressor *deflate;
    struct buf plain;
    size_t plain_at;
    struct cursor packed; /* What is left of the payload. */
    bool stored;          /* The payload is not compressed after all. */
    bool in_frame;
};

void unpacker_free(struct unpacker *unpacker);

struct payload_head {
    uint64_t packed_bytes, algorithm, plain_bytes;
};

/* Starts on a TRANSACTION_PAYLOAD, which it borrows until the last inner event has been read. */
bool unpack_payload_open(struct unpacker *unpacker, const struct event *event,
                         struct payload_head *head, struct error *err);
/* Gives the next inner event, valid until the next call. After the last, its type is 0. */
bool unpack_payload_next(struct unpacker *unpacker, const struct log_format *format,
                         struct event *inner, struct error *err);

static inline bool unpack_is_needed(uint8_t type)
{
    return type >= EVENT_PACKED_QUERY && type <= EVENT_PACKED_DELETE;
}

/* Turns a compressed MariaDB event into the plain one, whose body is valid until the next call. */
bool unpack_event(struct unpacker *unpacker, struct event *event, struct error *err);

/* Replaces the value of a COMPRESSED column by its plain bytes. */
bool unpack_column(struct unpacker *unpacker, struct cursor *value, struct arena *arena,
                   struct error *err);
