/*
 * Integers are big-endian. A request begins with "xi53g]q"; a server's frames do not.
 *
 *     version 2  version:2 type:1 len:4 protobuf
 *       request    2 ip, 3 client id, 4 client version, 6 configuration
 *       response   2 ip, 3 server version; and our own 1000 start, 1001 end
 *       error      1 code, 2 message
 *       data       1 compression, 2 plain len, 3 len, 4 count, 100 records, as one LZ4 block
 *     version 1  version:2 len:4 protobuf, whose field 100 is the request; answered in version 0
 *     version 0  version:2 type:4, and then
 *       request    log type:1, and with len:4 each: ip, client id, client version, configuration
 *       response   code:4, and with len:1 each: ip, server version
 *       error      code:4 len:4 message
 *       data       len:4 compression:1 plain len:4 len:4 records, each after sequence:4 len:4
 *
 * These few messages need only varints and byte strings, so no protobuf library is used.
 */
#include "oceanbase/proxy/wire.h"

#include <lz4.h>
#include <oblogmsg/logmsg.h>

#define LONGEST_REQUEST MIB
#define LONGEST_FRAME (GIB + 128 * MIB)

static const char magic[7] = "xi53g]q";
static const char product[] = "dbweir-" DBWEIR_VERSION;

enum {
    FIELD_PAYLOAD = 100,
    FIELD_START = 1000,
    FIELD_END = 1001,
    COMPRESSION_LZ4 = 1,
    LZ4_BEST_RATIO = 255,
    FRAME_HEAD = 7,
};

enum field_form {
    FIELD_VARINT = 0,
    FIELD_64_BITS = 1,
    FIELD_BYTES = 2,
    FIELD_32_BITS = 5,
};

struct proto_field {
    uint64_t number, value;
    struct cursor bytes;
};

static bool next_field(struct cursor *cur, struct proto_field *field)
{
    if (!cursor_left(cur))
        return false;
    uint64_t key = cursor_varint(cur), form = key & 7;
    *field = (struct proto_field){key >> 3, .bytes = cursor_over(NULL, 0)};
    if (form == FIELD_VARINT)
        field->value = cursor_varint(cur);
    else if (form == FIELD_BYTES)
        field->bytes = cursor_slice(cur, cursor_varint(cur));
    else if (form == FIELD_64_BITS || form == FIELD_32_BITS)
        cursor_take(cur, form == FIELD_64_BITS ? 8 : 4);
    else
        cursor_fail(cur);
    return !cur->failed;
}

static void put_be(struct buf *out, uint64_t value, size_t size)
{
    while (size--)
        buf_char(out, (char)(value >> 8 * size));
}

static void put_number(struct buf *out, uint64_t number, uint64_t value)
{
    if (!value)
        return;
    buf_varint(out, number << 3 | FIELD_VARINT);
    buf_varint(out, value);
}

static void put_bytes(struct buf *out, uint64_t number, const void *bytes, size_t len)
{
    buf_varint(out, number << 3 | FIELD_BYTES);
    buf_varint(out, len);
    buf_add(out, bytes, len);
}

static void put_text(struct buf *out, uint64_t number, const char *text)
{
    put_bytes(out, number, text, strlen(text));
}

static void put_counted(struct buf *out, size_t len_size, const char *text)
{
    put_be(out, strlen(text), len_size);
    buf_str(out, text);
}

/* Gives where the payload begins, for end_frame. */
static size_t begin_frame(struct buf *out, unsigned version, enum wire_type type)
{
    if (version == WIRE_VERSION) {
        put_be(out, WIRE_VERSION << 8 | type, 3);
        put_be(out, 0, 4);
    } else {
        put_be(out, type == WIRE_ERROR ? UINT32_MAX : type, 6);
    }
    return out->len;
}

static void end_frame(struct buf *out, size_t payload_at)
{
    for (size_t i = 0; i < 4; i++)
        out->data[payload_at - 1 - i] = (char)((out->len - payload_at) >> 8 * i);
}

void wire_put_request(struct buf *out, const char *client_id, const char *configuration)
{
    buf_add(out, magic, sizeof magic);
    size_t at = begin_frame(out, WIRE_VERSION, WIRE_REQUEST);
    put_text(out, 2, "0.0.0.0");
    put_text(out, 3, client_id);
    put_text(out, 4, product);
    put_text(out, 6, configuration);
    end_frame(out, at);
}

static void note_field(struct wire_frame *frame, const struct proto_field *field)
{
    if (field->number == 1) {
        frame->code = (int)field->value;
    } else if (field->number == 2) {
        frame->message = field->bytes;
        frame->plain_len = field->value;
    } else if (field->number == FIELD_PAYLOAD) {
        frame->batch = field->bytes;
    } else if (field->number == FIELD_START) {
        frame->extras.start_us = (int64_t)(field->value & INT64_MAX);
    } else if (field->number == FIELD_END) {
        frame->extras.end_us = (int64_t)(field->value & INT64_MAX);
    }
}

bool wire_read_frame(struct cursor bytes, struct wire_frame *frame, struct error *err)
{
    *frame = (struct wire_frame){.message = cursor_over(NULL, 0), .batch = cursor_over(NULL, 0)};
    uint64_t version = cursor_be(&bytes, 2);
    frame->type = cursor_u8(&bytes);
    uint64_t len = cursor_be(&bytes, 4);
    if (bytes.failed)
        return true;
    if (version != WIRE_VERSION) {
        error_format(err, ERROR_CORRUPT, "what it sent is not version 2 of the LogProxy protocol");
        return error_hint(err, "check the port, which is usually %d", WIRE_USUAL_PORT);
    }
    if (len > LONGEST_FRAME)
        return error_set(err, ERROR_CORRUPT, "a frame claims far more than the limit of 1 GiB");
    struct cursor payload = cursor_slice(&bytes, len);
    if (payload.failed)
        return true;
    frame->size = FRAME_HEAD + len;
    for (struct proto_field field; next_field(&payload, &field);)
        note_field(frame, &field);
    frame->is_compressed = frame->code == COMPRESSION_LZ4;
    if (frame->type == WIRE_DATA && frame->code && !frame->is_compressed)
        return error_set(err, ERROR_UNSUPPORTED, "compression %d is not known", frame->code);
    return !payload.failed || error_set(err, ERROR_CORRUPT, "a frame is malformed");
}

bool wire_unpack(const struct wire_frame *frame, struct buf *records, struct error *err)
{
    size_t len = cursor_left(&frame->batch), plain_len = frame->plain_len;
    records->len = 0;
    if (!frame->is_compressed) {
        buf_add(records, frame->batch.at, len);
        return true;
    }
    if (plain_len > LONGEST_FRAME)
        return error_set(err, ERROR_CORRUPT, "a batch claims far more than the limit of 1 GiB");
    if (plain_len > len * LZ4_BEST_RATIO ||
        LZ4_decompress_safe((const char *)frame->batch.at, buf_reserve(records, plain_len),
                            (int)len, (int)plain_len) != (int)plain_len)
        return error_set(err, ERROR_CORRUPT, "a batch does not decompress to the length it claims");
    records->len = plain_len;
    return true;
}

static void read_request_fields(struct cursor *payload, struct wire_request *request)
{
    for (struct proto_field field; next_field(payload, &field);) {
        if (field.number == 3)
            request->client_id = field.bytes;
        if (field.number == 6)
            request->configuration = field.bytes;
    }
}

/* False if the request is malformed. If `bytes` has failed, it is not all there. */
static bool read_request_body(struct cursor *bytes, struct wire_request *request)
{
    size_t type_len = request->version == WIRE_VERSION ? 1 : request->version ? 0 : 4;
    if (type_len && cursor_be(bytes, type_len) != WIRE_REQUEST)
        return bytes->failed;
    if (!request->version) {
        struct cursor texts[4];
        cursor_u8(bytes);
        for (size_t i = 0; i < COUNT_OF(texts); i++)
            texts[i] = cursor_slice(bytes, cursor_be(bytes, 4));
        request->client_id = texts[1];
        request->configuration = texts[3];
        return true;
    }
    uint64_t len = cursor_be(bytes, 4);
    struct cursor payload = cursor_slice(bytes, len), wrapper = payload;
    for (struct proto_field field; request->version == 1 && next_field(&wrapper, &field);)
        payload = field.number == FIELD_PAYLOAD ? field.bytes : payload;
    read_request_fields(&payload, request);
    return len <= LONGEST_REQUEST && (bytes->failed || (!payload.failed && !wrapper.failed));
}

bool wire_read_request(struct cursor bytes, struct wire_request *request, bool *is_whole,
                       struct error *err)
{
    size_t len = cursor_left(&bytes);
    bool ok = len <= LONGEST_REQUEST && memcmp(bytes.at, magic, size_min(len, sizeof magic)) == 0;
    cursor_take(&bytes, sizeof magic);
    *request = (struct wire_request){(unsigned)cursor_be(&bytes, 2), cursor_over(NULL, 0),
                                     cursor_over(NULL, 0)};
    ok = ok && request->version <= WIRE_VERSION && read_request_body(&bytes, request);
    *is_whole = !bytes.failed;
    return ok || error_set(err, ERROR_CORRUPT, "what it sent is not a LogProxy handshake");
}

void wire_put_response(struct buf *out, unsigned version, const char *ip, struct wire_extras extras)
{
    size_t at = begin_frame(out, version, WIRE_RESPONSE);
    if (version != WIRE_VERSION) {
        put_be(out, 0, 4);
        put_counted(out, 1, ip);
        put_counted(out, 1, product);
        return;
    }
    put_text(out, 2, ip);
    put_text(out, 3, product);
    put_number(out, FIELD_START, (uint64_t)extras.start_us);
    put_number(out, FIELD_END, (uint64_t)extras.end_us);
    end_frame(out, at);
}

void wire_put_error(struct buf *out, unsigned version, enum wire_code code, const char *message)
{
    size_t at = begin_frame(out, version, WIRE_ERROR);
    if (version != WIRE_VERSION) {
        put_be(out, code, 4);
        put_counted(out, 4, message);
        return;
    }
    put_number(out, 1, code);
    put_text(out, 2, message);
    end_frame(out, at);
}

void wire_put_data(struct buf *out, unsigned version, const struct buf *records, uint32_t *sequence)
{
    struct buf numbered = {0}, packed = {0};
    uint32_t first = *sequence;
    for (size_t at = 0, size; at < records->len; at += size, ++*sequence) {
        size = (size_t)logmsg_size(records->data + at);
        if (version != WIRE_VERSION) {
            put_be(&numbered, (uint64_t)*sequence << 32 | size, 8);
            buf_add(&numbered, records->data + at, size);
        }
    }
    const struct buf *plain = version == WIRE_VERSION ? records : &numbered;
    int room = LZ4_compressBound((int)plain->len);
    char *to = buf_reserve(&packed, (size_t)room);
    packed.len = (size_t)LZ4_compress_default(plain->data, to, (int)plain->len, room);
    size_t at = begin_frame(out, version, WIRE_DATA);
    if (version == WIRE_VERSION) {
        put_number(out, 1, COMPRESSION_LZ4);
        put_number(out, 2, plain->len);
        put_number(out, 3, packed.len);
        put_number(out, 4, *sequence - first);
        put_bytes(out, FIELD_PAYLOAD, to, packed.len);
    } else {
        put_be(out, 0, 4);
        at = out->len;
        put_be(out, COMPRESSION_LZ4, 1);
        put_be(out, plain->len << 32 | packed.len, 8);
        buf_add(out, to, packed.len);
    }
    end_frame(out, at);
    buf_free(&numbered);
    buf_free(&packed);
}
