/* The messages of the LogProxy protocol, for both ends. Nothing here does I/O. */
#pragma once

#include "base/buf.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
    WIRE_USUAL_PORT = 2983,
    WIRE_VERSION = 2,
    /* No real log is this old. As a start time, our own server takes it for its first change. */
    WIRE_EARLIEST_US = 1000000,
};

enum wire_type {
    WIRE_ERROR = 0xff,
    WIRE_REQUEST = 1,
    WIRE_RESPONSE = 2,
    WIRE_DATA = 6,
};

enum wire_code {
    WIRE_INTERNAL = 1,
    WIRE_NOT_AUTHORIZED = 502, /* Also for a bad configuration, and a start that is too early. */
};

/* The views point into the bytes that were read. */
struct wire_request {
    unsigned version;
    struct cursor client_id, configuration;
};

/* Our own server adds these to its response; each is 0 from any other. */
struct wire_extras {
    int64_t start_us; /* What it took "now" for. */
    int64_t end_us;   /* All that it has comes before this, and no capture is adding to it. */
};

struct wire_frame {
    size_t size; /* 0 if it has not all come. */
    enum wire_type type;
    struct wire_extras extras;
    int code;
    struct cursor message;
    struct cursor batch;
    bool is_compressed;
    uint64_t plain_len;
};

/* The client's side, which speaks version 2. */
void wire_put_request(struct buf *out, const char *client_id, const char *configuration);
bool wire_read_frame(struct cursor bytes, struct wire_frame *frame, struct error *err);
/* Replaces the contents of `records` with those of a data frame. */
bool wire_unpack(const struct wire_frame *frame, struct buf *records, struct error *err);

/* The server's side. Sets `*is_whole` unless more bytes are needed. */
bool wire_read_request(struct cursor bytes, struct wire_request *request, bool *is_whole,
                       struct error *err);
void wire_put_response(struct buf *out, unsigned version, const char *ip,
                       struct wire_extras extras);
void wire_put_error(struct buf *out, unsigned version, enum wire_code code, const char *message);
/* `records` are whole, back to back. `*sequence` counts those of the connection. */
void wire_put_data(struct buf *out, unsigned version, const struct buf *records,
                   uint32_t *sequence);
