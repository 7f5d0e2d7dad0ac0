/*
 * Bytes that are written once and then read back, in memory while they are few and in a nameless
 * temporary file once they are many. A zeroed spill is empty and ready.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

struct spill {
    struct buf tail; /* The bytes from `file_bytes` on. */
    uint64_t file_bytes;
    int fd;
    bool has_file;
    struct buf window;  /* What was last read from the file, */
    uint64_t window_at; /* and from where. */
};

static inline uint64_t spill_size(const struct spill *spill)
{
    return spill->file_bytes + spill->tail.len;
}

/* Appends `head` and `body` as one piece. */
bool spill_add(struct spill *spill, const void *head, size_t head_len, const void *body,
               size_t body_len, struct error *err);
/* Gives bytes from within one piece, valid until the next call. NULL on failure. */
const uint8_t *spill_read(struct spill *spill, uint64_t offset, size_t len, struct error *err);
/* Empties it, and keeps a modest amount of memory for the next use. */
void spill_clear(struct spill *spill);
void spill_free(struct spill *spill);
