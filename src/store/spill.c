#include "store/spill.h"

#include "base/file.h"

#include <errno.h>
#include <unistd.h>

#define MEMORY_BYTES (8 * MIB)
#define WINDOW_BYTES (256 * KIB)

static bool write_out(struct spill *spill, const void *bytes, size_t len, struct error *err)
{
    if (!spill->has_file) {
        spill->fd = file_open_temporary(err);
        if (spill->fd < 0)
            return false;
        spill->has_file = true;
    }
    spill->file_bytes += len;
    return file_write_all(spill->fd, bytes, len, "a temporary file", err) ||
           error_hint(err, "set TMPDIR to a directory with room for the largest transaction");
}

bool spill_add(struct spill *spill, const void *head, size_t head_len, const void *body,
               size_t body_len, struct error *err)
{
    struct buf *tail = &spill->tail;
    buf_add(tail, head, head_len);
    if (tail->len + body_len <= MEMORY_BYTES) {
        buf_add(tail, body, body_len);
        return true;
    }
    size_t held = tail->len;
    tail->len = 0;
    return write_out(spill, tail->data, held, err) && write_out(spill, body, body_len, err);
}

static bool read_window(struct spill *spill, uint64_t offset, size_t len, struct error *err)
{
    struct buf *window = &spill->window;
    size_t wanted = size_min(size_max(len, WINDOW_BYTES), spill->file_bytes - offset);
    window->len = 0;
    spill->window_at = offset;
    buf_grow(window, wanted);
    while (window->len < wanted) {
        ssize_t got = pread(spill->fd, window->data + window->len, wanted - window->len,
                            (off_t)(offset + window->len));
        if (got <= 0)
            return error_errno(err, got < 0 ? errno : EIO, "read a temporary file");
        window->len += (size_t)got;
    }
    return true;
}

const uint8_t *spill_read(struct spill *spill, uint64_t offset, size_t len, struct error *err)
{
    if (offset >= spill->file_bytes)
        return (const uint8_t *)spill->tail.data + (offset - spill->file_bytes);
    bool held = offset >= spill->window_at && offset + len <= spill->window_at + spill->window.len;
    if (!held && !read_window(spill, offset, len, err))
        return NULL;
    return (const uint8_t *)spill->window.data + (offset - spill->window_at);
}

void spill_clear(struct spill *spill)
{
    if (spill->has_file)
        spill_free(spill);
    spill->tail.len = 0;
}

void spill_free(struct spill *spill)
{
    if (spill->has_file)
        close(spill->fd);
    buf_free(&spill->tail);
    buf_free(&spill->window);
    *spill = (struct spill){0};
}
