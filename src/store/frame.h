/*
 * Every file of a store is a preamble and then frames. Numbers are little-endian.
 *
 *     preamble  "DBWEIRST" version:4 crc:4
 *     frame     crc:4 kind:1 zstd:1 checkpoint_size:4 body_crc:4 stored_len:5 plain_len:5 time_us:8
 *               checkpoint body
 *
 * A frame's first CRC covers its place (the file's number and its offset, 8 bytes each), the rest
 * of its header and the checkpoint, so that a reader can step over bodies and still trust its way.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/cursor.h"
#include "base/error.h"

enum {
    STORE_VERSION = 1,
    FRAME_FIRST_OFFSET = 16,
    FRAME_HEADER_BYTES = 32,
};

/* Stored: only append. */
enum frame_kind {
    FRAME_LABEL = 1,
    FRAME_CATALOG,
    FRAME_SCHEMAS,
    FRAME_CHANGES,
    FRAME_SEAL,
    FRAME_HEAD,
    FRAME_INDEX,
    FRAME_CONSUMER,
};

struct frame {
    enum frame_kind kind;
    const char *checkpoint; /* May be NULL. */
    int64_t time_us;
    /* The rest is set by frame_read. */
    uint64_t offset, end;
    uint64_t stored_len, plain_len;
    uint32_t body_crc;
    bool zstd;
};

/* Frames on their way to a file. Zero all but the first three. */
struct frame_output {
    uint64_t number, offset; /* Of the file, and of the first byte of `bytes` in it. */
    bool compresses;
    struct buf bytes;
    void *zstd;
};

void frame_put_preamble(struct frame_output *out);
void frame_put(struct frame_output *out, const struct frame *frame, const struct buf *body);
/* Writes `bytes` and empties them. After a failure they are kept, for another try. */
bool frame_flush(struct frame_output *out, int fd, const char *path, struct error *err);
void frame_output_free(struct frame_output *out);

/* A file that is being read. Zeroed, it is closed. */
struct frame_file {
    char *path;
    int fd;
    uint64_t number;
    uint64_t limit; /* Nothing from here on is read. It starts as the file's size. */
    struct buf window, checkpoint, packed;
    uint64_t window_at;
    void *zstd;
};

/* Takes over `path`. The caller closes the file even after a failure. */
bool frame_file_open(struct frame_file *file, char *path, uint64_t number, struct error *err);
void frame_file_close(struct frame_file *file);
/* Reads all but the body. The checkpoint lasts until the next call. */
bool frame_read(struct frame_file *file, uint64_t offset, struct frame *frame, struct error *err);
/* The same, and any other kind is damage. */
bool frame_expect(struct frame_file *file, uint64_t offset, enum frame_kind kind,
                  struct frame *frame, struct error *err);
bool frame_read_body(struct frame_file *file, const struct frame *frame, struct arena *arena,
                     struct cursor *body, struct error *err);
/* Reports ERROR_CORRUPT, with the file and the offset. */
bool frame_damaged(const struct frame_file *file, uint64_t offset, const char *what,
                   struct error *err);

/* In a body, a string is its length plus one as a varint, or 0 for NULL, then its bytes. */
void frame_put_string(struct buf *out, const char *text);
const char *frame_take_string(struct cursor *cur, struct arena *arena);
