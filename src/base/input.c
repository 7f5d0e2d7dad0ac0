#include "base/input.h"

#include "base/buf.h"
#include "base/clock.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum {
    STEP_BYTES = 256 * 1024,
    STOP_POLL_MS = 200,
};

struct input {
    char *path;
    int fd;
    bool is_pipe;
    struct buf plain, packed;
    size_t plain_at, packed_at;
    z_stream *gzip;
    ZSTD_DStream *zstd;
    bool in_frame; /* A compressed frame has begun and not ended. */
};

/* The input of the last glance, if opening it again would not give the same bytes. */
static struct {
    pthread_mutex_t lock;
    char *path;
    struct input *input;
} glanced = {PTHREAD_MUTEX_INITIALIZER};

static bool readable(int fd, int timeout_ms)
{
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, timeout_ms) > 0;
}

/* Appends some bytes of the file; none at its end. */
static bool read_some(struct input *input, struct buf *into, struct error *err)
{
    while (input->is_pipe && !readable(input->fd, STOP_POLL_MS)) {
        if (!stop_check(err))
            return false;
    }
    ssize_t got;
    do {
        got = read(input->fd, buf_reserve(into, STEP_BYTES), STEP_BYTES);
    } while (got < 0 && errno == EINTR);
    if (got < 0)
        return error_errno(err, errno, "read %s", input->path);
    into->len += (size_t)got;
    return true;
}

/* One call of the decompressor. Gives what went wrong, or NULL. */
static const char *unpack_step(struct input *input)
{
    char *to = buf_reserve(&input->plain, STEP_BYTES);
    if (input->zstd) {
        ZSTD_inBuffer in = {input->packed.data, input->packed.len, input->packed_at};
        ZSTD_outBuffer out = {to, STEP_BYTES, 0};
        size_t result = ZSTD_decompressStream(input->zstd, &out, &in);
        input->packed_at = in.pos;
        input->plain.len += out.pos;
        input->in_frame = result != 0;
        return ZSTD_isError(result) ? ZSTD_getErrorName(result) : NULL;
    }
    z_stream *gzip = input->gzip;
    gzip->next_in = (Bytef *)input->packed.data + input->packed_at;
    gzip->avail_in = (uInt)(input->packed.len - input->packed_at);
    gzip->next_out = (Bytef *)to;
    gzip->avail_out = STEP_BYTES;
    int result = inflate(gzip, Z_NO_FLUSH);
    input->packed_at = input->packed.len - gzip->avail_in;
    input->plain.len += STEP_BYTES - gzip->avail_out;
    input->in_frame = result != Z_STREAM_END;
    if (result == Z_STREAM_END)
        result = inflateReset(gzip);
    if (result == Z_OK || result == Z_BUF_ERROR)
        return NULL;
    return gzip->msg ? gzip->msg : zError(result);
}

/* Appends some plain bytes; none at the end. */
static bool fill(struct input *input, struct error *err)
{
    if (!input->gzip && !input->zstd)
        return read_some(input, &input->plain, err);
    for (size_t had = input->plain.len; input->plain.len == had;) {
        if (input->packed_at == input->packed.len) {
            input->packed_at = input->packed.len = 0;
            if (!read_some(input, &input->packed, err))
                return false;
        }
        bool at_end = input->packed.len == 0;
        if (at_end && !input->in_frame)
            return true;
        const char *problem = unpack_step(input);
        if (!problem && at_end && input->plain.len == had && input->in_frame)
            problem = "it is cut short";
        if (problem)
            return error_set(err, ERROR_CORRUPT, "cannot decompress %s: %s", input->path, problem);
    }
    return true;
}

bool input_peek(struct input *input, size_t len, struct cursor *bytes, struct error *err)
{
    struct buf *plain = &input->plain;
    if (plain->len - input->plain_at < len) {
        plain->len -= input->plain_at;
        memmove(plain->data, plain->data + input->plain_at, plain->len);
        input->plain_at = 0;
        for (size_t had = SIZE_MAX; plain->len < len && plain->len != had;) {
            had = plain->len;
            if (!fill(input, err))
                return false;
        }
    }
    *bytes = cursor_over(plain->data + input->plain_at, plain->len - input->plain_at);
    return true;
}

void input_skip(struct input *input, size_t len)
{
    input->plain_at += len;
}

bool input_ready(const struct input *input)
{
    return !input->is_pipe || input->plain_at < input->plain.len || readable(input->fd, 0);
}

static bool detect_compression(struct input *input, struct error *err)
{
    struct cursor head;
    if (!input_peek(input, 4, &head, err))
        return false;
    uint64_t magic = cursor_le(&head, 4);
    if (magic == ZSTD_MAGICNUMBER) {
        input->zstd = ZSTD_createDStream();
    } else if ((magic & 0xffffff) == 0x088b1f) {
        input->gzip = mem_alloc(1, sizeof *input->gzip);
        if (inflateInit2(input->gzip, 16 + MAX_WBITS) != Z_OK)
            abort();
    } else {
        return true;
    }
    input->packed = input->plain;
    input->plain = (struct buf){0};
    buf_grow(&input->plain, STEP_BYTES);
    return true;
}

void input_glance(const char *path, size_t len, struct buf *out)
{
    struct error err;
    struct cursor bytes;
    struct input *input = input_open(path, &err);
    if (input && input_peek(input, len, &bytes, &err))
        buf_add(out, bytes.at, size_min(size_max(len, 64 * KIB), cursor_left(&bytes)));
    if (input && (input->is_pipe || strcmp(path, "-") == 0)) {
        pthread_mutex_lock(&glanced.lock);
        struct input *last = glanced.input;
        glanced.input = input;
        mem_replace(&glanced.path, path);
        pthread_mutex_unlock(&glanced.lock);
        input = last;
    }
    input_close(input);
}

static struct input *take_glanced(const char *path)
{
    pthread_mutex_lock(&glanced.lock);
    struct input *input = glanced.input && strcmp(glanced.path, path) == 0 ? glanced.input : NULL;
    if (input)
        glanced.input = NULL;
    pthread_mutex_unlock(&glanced.lock);
    return input;
}

struct input *input_open(const char *path, struct error *err)
{
    struct input *kept = take_glanced(path);
    if (kept)
        return kept;
    bool standard = strcmp(path, "-") == 0;
    int fd = standard ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0) {
        error_format_errno(err, errno, "open %s", path);
        return NULL;
    }
    struct input *input = mem_alloc(1, sizeof *input);
    input->path = mem_strdup(standard ? "standard input" : path);
    input->fd = fd;
    input->is_pipe = lseek(fd, 0, SEEK_CUR) < 0;
    buf_grow(&input->plain, STEP_BYTES);
    if (detect_compression(input, err))
        return input;
    input_close(input);
    return NULL;
}

void input_close(struct input *input)
{
    if (!input)
        return;
    if (input->gzip)
        inflateEnd(input->gzip);
    free(input->gzip);
    ZSTD_freeDStream(input->zstd);
    close(input->fd);
    buf_free(&input->plain);
    buf_free(&input->packed);
    free(input->path);
    free(input);
}
