/*
 *     payload  (field:L len:L value:L)... 0, then the events; 1 = size, 2 = algorithm, 3 = plain
 * size MariaDB  header:1 plain_size:n (highest byte first), then zlib. The header's low 3 bits are
 * n; in a column, its bit 8 means raw deflate, and a header of 0 that plain bytes follow.
 */
#include "mysql/binlog/unpack.h"

#include "mysql/binlog/query.h"
#include "mysql/binlog/rows.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <zstd.h>

enum {
    ALGORITHM_ZSTD = 0,
    ALGORITHM_NONE = 255,
    STEP_BYTES = 128 * 1024,
    DEFLATE_BEST_RATIO = 1040,
    RAW_DEFLATE = 0x08,
};

void unpacker_free(struct unpacker *unpacker)
{
    ZSTD_freeDCtx(unpacker->zstd);
    libdeflate_free_decompressor(unpacker->deflate);
    buf_free(&unpacker->plain);
    *unpacker = (struct unpacker){0};
}

bool unpack_payload_open(struct unpacker *unpacker, const struct event *event,
                         struct payload_head *head, struct error *err)
{
    struct cursor cur = event->body;
    *head = (struct payload_head){0};
    uint64_t *fields[] = {NULL, &head->packed_bytes, &head->algorithm, &head->plain_bytes};
    for (uint64_t field; (field = cursor_lenenc(&cur));) {
        struct cursor value = cursor_slice(&cur, cursor_lenenc(&cur));
        if (field < COUNT_OF(fields))
            *fields[field] = cursor_lenenc(&value);
    }
    if (cur.failed || head->packed_bytes != cursor_left(&cur))
        return event_malformed(event, err);
    if (head->algorithm != ALGORITHM_ZSTD && head->algorithm != ALGORITHM_NONE)
        return error_set(err, ERROR_UNSUPPORTED, "a transaction uses the unknown compression %u",
                         (unsigned)head->algorithm);
    if (!unpacker->zstd)
        unpacker->zstd = ZSTD_createDCtx();
    ZSTD_DCtx_reset(unpacker->zstd, ZSTD_reset_session_only);
    unpacker->packed = cur;
    unpacker->stored = head->algorithm == ALGORITHM_NONE;
    unpacker->in_frame = false;
    unpacker->plain.len = unpacker->plain_at = 0;
    return true;
}

static bool fits(uint64_t size, struct error *err)
{
    return size <= EVENT_MAX_BYTES ||
           error_set(err, ERROR_CORRUPT,
                     "compressed data claims %" PRIu64 " bytes, and the limit is 1 GiB", size);
}

/* Unpacks until `len` unread bytes are there, or the payload ends. */
static bool fill(struct unpacker *unpacker, size_t len, struct error *err)
{
    struct buf *plain = &unpacker->plain;
    struct cursor *packed = &unpacker->packed;
    if (plain->len - unpacker->plain_at >= len)
        return true;
    plain->len -= unpacker->plain_at;
    if (plain->len)
        memmove(plain->data, plain->data + unpacker->plain_at, plain->len);
    unpacker->plain_at = 0;
    if (unpacker->stored) {
        size_t step = size_min(len, cursor_left(packed));
        buf_add(plain, cursor_take(packed, step), step);
        return true;
    }
    while (plain->len < len && (cursor_left(packed) || unpacker->in_frame)) {
        ZSTD_inBuffer in = {packed->at, cursor_left(packed), 0};
        ZSTD_outBuffer out = {buf_reserve(plain, STEP_BYTES), STEP_BYTES, 0};
        size_t result = ZSTD_decompressStream(unpacker->zstd, &out, &in);
        if (ZSTD_isError(result))
            return error_set(err, ERROR_CORRUPT, "cannot decompress a transaction: %s",
                             ZSTD_getErrorName(result));
        if (!in.pos && !out.pos)
            break;
        cursor_take(packed, in.pos);
        plain->len += out.pos;
        unpacker->in_frame = result != 0;
    }
    return true;
}

bool unpack_payload_next(struct unpacker *unpacker, const struct log_format *format,
                         struct event *inner, struct error *err)
{
    const struct buf *plain = &unpacker->plain;
    inner->type = 0;
    if (!fill(unpacker, EVENT_HEADER_BYTES, err))
        return false;
    size_t size = plain->len - unpacker->plain_at;
    if (!size)
        return true;
    if (size >= EVENT_HEADER_BYTES) {
        size = event_claimed_size((const uint8_t *)plain->data + unpacker->plain_at);
        if (!fits(size, err) || !fill(unpacker, size, err))
            return false;
        size = size_min(size, plain->len - unpacker->plain_at);
    }
    const uint8_t *bytes = (const uint8_t *)plain->data + unpacker->plain_at;
    unpacker->plain_at += size;
    return event_parse_inner(format, bytes, size, inner, err) &&
           ((inner->type && inner->type != EVENT_PAYLOAD) || event_malformed(inner, err));
}

static bool is_damaged(struct error *err)
{
    return error_set(err, ERROR_CORRUPT, "cannot decompress the event");
}

/* Reads the size that follows `header`, which the stream must be able to hold. */
static bool read_plain_size(struct cursor *packed, uint8_t header, size_t *size, struct error *err)
{
    *size = cursor_be(packed, header & 7);
    return fits(*size, err) &&
           ((!packed->failed && *size <= cursor_left(packed) * DEFLATE_BEST_RATIO) ||
            is_damaged(err));
}

static bool inflate_exactly(struct unpacker *unpacker, const struct cursor *packed, bool raw,
                            void *out, size_t size)
{
    if (!unpacker->deflate)
        unpacker->deflate = libdeflate_alloc_decompressor();
    return (raw ? libdeflate_deflate_decompress
                : libdeflate_zlib_decompress)(unpacker->deflate, packed->at, cursor_left(packed),
                                              out, size, NULL) == LIBDEFLATE_SUCCESS;
}

bool unpack_event(struct unpacker *unpacker, struct event *event, struct error *err)
{
    struct cursor packed;
    if (event->type == EVENT_PACKED_QUERY) {
        struct query query;
        event->type = EVENT_QUERY;
        if (!query_parse(event, &query, err))
            return false;
        packed = query.text;
    } else {
        struct rows_event rows;
        event->type = event->type >= EVENT_PACKED_WRITE
                          ? event->type - EVENT_PACKED_WRITE + EVENT_WRITE
                          : event->type - EVENT_PACKED_WRITE_V1 + EVENT_WRITE_V1;
        if (!rows_parse(event, &rows, err))
            return false;
        packed = rows.images;
    }
    struct buf *plain = &unpacker->plain;
    plain->len = 0;
    buf_add(plain, event->body.at, (size_t)(packed.at - event->body.at));
    size_t size;
    if (!read_plain_size(&packed, cursor_u8(&packed), &size, err))
        return false;
    if (!inflate_exactly(unpacker, &packed, false, buf_reserve(plain, size), size))
        return is_damaged(err);
    event->body = cursor_over(plain->data, plain->len + size);
    return true;
}

bool unpack_column(struct unpacker *unpacker, struct cursor *value, struct arena *arena,
                   struct error *err)
{
    uint8_t header = cursor_left(value) ? cursor_u8(value) : 0;
    if (!header)
        return true;
    size_t size;
    if (!read_plain_size(value, header, &size, err))
        return false;
    void *plain = arena_alloc(arena, size);
    bool ok = inflate_exactly(unpacker, value, header & RAW_DEFLATE, plain, size);
    *value = cursor_over(plain, size);
    return ok || is_damaged(err);
}
