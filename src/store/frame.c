#include "store/frame.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#define WINDOW_BYTES (4 * KIB)
#define LARGEST_BODY_BYTES (8 * (uint64_t)GIB)

enum {
    MAGIC_BYTES = 8,
    ZSTD_LEVEL = 1,
    LEAST_COMPRESSED_BYTES = 256,
    ZSTD_BEST_RATIO = 32768, /* A block of 128 KiB takes at least four bytes. */
};

static const char magic[] = "DBWEIRST";

static char *put_le(char *at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        *at++ = (char)(value >> 8 * i);
    return at;
}

static uint32_t header_crc(uint64_t number, uint64_t offset, const void *header, size_t len)
{
    char place[16];
    put_le(put_le(place, number, 8), offset, 8);
    return libdeflate_crc32(libdeflate_crc32(0, place, sizeof place), (const char *)header + 4,
                            len - 4);
}

void frame_put_preamble(struct frame_output *out)
{
    buf_add(&out->bytes, magic, MAGIC_BYTES);
    buf_le(&out->bytes, STORE_VERSION, 4);
    buf_le(&out->bytes, libdeflate_crc32(0, out->bytes.data, out->bytes.len), 4);
}

/* Gives the compressed length, or 0 if the body is better left as it is. */
static size_t compress(struct frame_output *out, char *to, const struct buf *body)
{
    if (!out->compresses || body->len < LEAST_COMPRESSED_BYTES)
        return 0;
    if (!out->zstd && !(out->zstd = ZSTD_createCCtx()))
        abort();
    size_t len = ZSTD_compressCCtx(out->zstd, to, body->len - 1, body->data, body->len, ZSTD_LEVEL);
    return ZSTD_isError(len) ? 0 : len;
}

void frame_put(struct frame_output *out, const struct frame *frame, const struct buf *body)
{
    size_t checkpoint_len = frame->checkpoint ? strlen(frame->checkpoint) : 0;
    size_t head_len = FRAME_HEADER_BYTES + checkpoint_len;
    char *header = buf_reserve(&out->bytes, head_len + body->len), *stored = header + head_len;
    size_t compressed_len = compress(out, stored, body);
    size_t stored_len = compressed_len ? compressed_len : body->len;
    if (!compressed_len && body->len)
        memcpy(stored, body->data, body->len);

    char *at = put_le(header + 4, frame->kind, 1);
    at = put_le(at, compressed_len > 0, 1);
    at = put_le(at, frame->checkpoint ? checkpoint_len + 1 : 0, 4);
    at = put_le(at, libdeflate_crc32(0, stored, stored_len), 4);
    at = put_le(at, stored_len, 5);
    at = put_le(at, body->len, 5);
    at = put_le(at, (uint64_t)frame->time_us, 8);
    if (checkpoint_len)
        memcpy(at, frame->checkpoint, checkpoint_len);
    put_le(header, header_crc(out->number, out->offset + out->bytes.len, header, head_len), 4);
    buf_end(&out->bytes, stored + stored_len);
}

bool frame_flush(struct frame_output *out, int fd, const char *path, struct error *err)
{
    for (size_t done = 0; done < out->bytes.len;) {
        ssize_t written =
            pwrite(fd, out->bytes.data + done, out->bytes.len - done, (off_t)(out->offset + done));
        if (written < 0 && errno != EINTR)
            return error_errno(err, errno, "write to %s", path);
        done += written > 0 ? (size_t)written : 0;
    }
    out->offset += out->bytes.len;
    out->bytes.len = 0;
    return true;
}

void frame_output_free(struct frame_output *out)
{
    buf_free(&out->bytes);
    ZSTD_freeCCtx(out->zstd);
    out->zstd = NULL;
}

bool frame_damaged(const struct frame_file *file, uint64_t offset, const char *what,
                   struct error *err)
{
    error_format(err, ERROR_CORRUPT, "%s is damaged at offset %" PRIu64 ": %s", file->path, offset,
                 what);
    return error_hint(err, "restore the file from a copy, or capture into a new directory");
}

static bool read_exactly(struct frame_file *file, void *to, uint64_t offset, size_t len,
                         struct error *err)
{
    for (size_t done = 0; done < len;) {
        ssize_t got = pread(file->fd, (char *)to + done, len - done, (off_t)(offset + done));
        if (got == 0)
            return frame_damaged(file, offset + done, "the file ends too early", err);
        if (got < 0 && errno != EINTR)
            return error_errno(err, errno, "read %s at offset %" PRIu64, file->path, offset + done);
        done += got > 0 ? (size_t)got : 0;
    }
    return true;
}

static const char *in_window(const struct frame_file *file, uint64_t offset, size_t len)
{
    bool held = offset >= file->window_at && offset + len <= file->window_at + file->window.len;
    return held ? file->window.data + (offset - file->window_at) : NULL;
}

/* Small frames come several to a read. */
static const char *peek(struct frame_file *file, uint64_t offset, size_t len, struct error *err)
{
    if (offset > file->limit || len > file->limit - offset) {
        frame_damaged(file, offset, "what begins there runs past the end", err);
        return NULL;
    }
    const char *bytes = in_window(file, offset, len);
    if (bytes)
        return bytes;
    size_t wanted = size_min(size_max(len, WINDOW_BYTES), file->limit - offset);
    file->window.len = 0;
    file->window_at = offset;
    if (!read_exactly(file, buf_reserve(&file->window, wanted), offset, wanted, err))
        return NULL;
    file->window.len = wanted;
    return file->window.data;
}

static bool check_preamble(struct frame_file *file, struct error *err)
{
    char bytes[FRAME_FIRST_OFFSET];
    if (!read_exactly(file, bytes, 0, sizeof bytes, err))
        return false;
    struct cursor cur = cursor_over(bytes + MAGIC_BYTES, sizeof bytes - MAGIC_BYTES);
    uint64_t version = cursor_le(&cur, 4);
    if (memcmp(bytes, magic, MAGIC_BYTES) != 0 ||
        cursor_le(&cur, 4) != libdeflate_crc32(0, bytes, sizeof bytes - 4))
        return frame_damaged(file, 0, "it does not begin as a file of a store does", err);
    if (version <= STORE_VERSION)
        return true;
    error_format(err, ERROR_UNSUPPORTED,
                 "%s has format %" PRIu64 ", and this dbweir knows up to %d", file->path, version,
                 STORE_VERSION);
    return error_hint(err, "use the newer dbweir that wrote it");
}

bool frame_file_open(struct frame_file *file, char *path, uint64_t number, struct error *err)
{
    *file = (struct frame_file){.fd = open(path, O_RDONLY | O_CLOEXEC), .number = number};
    file->path = path;
    struct stat status;
    if (file->fd < 0 || fstat(file->fd, &status) != 0)
        return error_errno(err, errno, "open %s", path);
    file->limit = (uint64_t)status.st_size;
    return check_preamble(file, err);
}

void frame_file_close(struct frame_file *file)
{
    if (file->path && file->fd >= 0)
        close(file->fd);
    free(file->path);
    buf_free(&file->window);
    buf_free(&file->checkpoint);
    buf_free(&file->packed);
    ZSTD_freeDCtx(file->zstd);
    *file = (struct frame_file){0};
}

bool frame_read(struct frame_file *file, uint64_t offset, struct frame *frame, struct error *err)
{
    const char *header = peek(file, offset, FRAME_HEADER_BYTES, err);
    if (!header)
        return false;
    struct cursor cur = cursor_over(header, FRAME_HEADER_BYTES);
    uint32_t crc = (uint32_t)cursor_le(&cur, 4);
    *frame = (struct frame){.kind = cursor_u8(&cur), .offset = offset};
    frame->zstd = cursor_u8(&cur);
    size_t checkpoint_size = cursor_le(&cur, 4);
    frame->body_crc = (uint32_t)cursor_le(&cur, 4);
    frame->stored_len = cursor_le(&cur, 5);
    frame->plain_len = cursor_le(&cur, 5);
    frame->time_us = (int64_t)cursor_le(&cur, 8);

    size_t head_len = FRAME_HEADER_BYTES + checkpoint_size - (checkpoint_size > 0);
    if (!(header = peek(file, offset, head_len, err)))
        return false;
    if (crc != header_crc(file->number, offset, header, head_len))
        return frame_damaged(file, offset, "a frame's header fails its checksum", err);
    frame->end = offset + head_len + frame->stored_len;
    if (frame->end > file->limit)
        return frame_damaged(file, offset, "what begins there runs past the end", err);
    if (frame->plain_len > LARGEST_BODY_BYTES)
        return frame_damaged(file, offset, "a frame claims more than the limit of 8 GiB", err);
    if (frame->zstd ? frame->plain_len > frame->stored_len * ZSTD_BEST_RATIO
                    : frame->plain_len != frame->stored_len)
        return frame_damaged(file, offset, "a frame has an impossible length", err);
    file->checkpoint.len = 0;
    buf_add(&file->checkpoint, header + FRAME_HEADER_BYTES, head_len - FRAME_HEADER_BYTES);
    frame->checkpoint = checkpoint_size ? buf_text(&file->checkpoint) : NULL;
    return true;
}

bool frame_expect(struct frame_file *file, uint64_t offset, enum frame_kind kind,
                  struct frame *frame, struct error *err)
{
    return frame_read(file, offset, frame, err) &&
           (frame->kind == kind || frame_damaged(file, offset, "a frame is out of place", err));
}

bool frame_read_body(struct frame_file *file, const struct frame *frame, struct arena *arena,
                     struct cursor *body, struct error *err)
{
    size_t len = frame->stored_len;
    char *stored = frame->zstd ? buf_reserve(&file->packed, len) : arena_alloc(arena, len);
    const char *held = in_window(file, frame->end - len, len);
    if (held)
        memcpy(stored, held, len);
    else if (!read_exactly(file, stored, frame->end - len, len, err))
        return false;
    if (libdeflate_crc32(0, stored, len) != frame->body_crc)
        return frame_damaged(file, frame->offset, "a frame's body fails its checksum", err);
    *body = cursor_over(stored, len);
    if (!frame->zstd)
        return true;
    if (!file->zstd && !(file->zstd = ZSTD_createDCtx()))
        abort();
    char *plain = ZSTD_getFrameContentSize(stored, len) == frame->plain_len
                      ? arena_alloc(arena, frame->plain_len)
                      : NULL;
    if (!plain ||
        ZSTD_decompressDCtx(file->zstd, plain, frame->plain_len, stored, len) != frame->plain_len)
        return frame_damaged(file, frame->offset, "a frame does not decompress", err);
    *body = cursor_over(plain, frame->plain_len);
    return true;
}

void frame_put_string(struct buf *out, const char *text)
{
    buf_varint(out, text ? strlen(text) + 1 : 0);
    buf_str(out, text ? text : "");
}

const char *frame_take_string(struct cursor *cur, struct arena *arena)
{
    size_t size = cursor_varint(cur);
    const uint8_t *bytes = size ? cursor_take(cur, size - 1) : NULL;
    return bytes ? arena_copy(arena, bytes, size - 1) : NULL;
}
