/* Chunks that wait for the stream to pass them: see backfill.h. Each hand has at most one. */
#pragma once

#include "engine/copy/team.h"
#include "store/spill.h"

#include <pthread.h>

struct held_chunk {
    struct part *part;
    const struct chunk *chunk;
    const struct table *staged; /* Borrowed. */
    struct map changed;         /* Keys. */
    struct spill rows;          /* Pieces of size:4 and stored rows. */
    char *high_mark;            /* Set once it has been read. */
    size_t most_key_bytes;
    bool is_void; /* More keys have changed than that: it is read again. */
    bool is_out;
};

/* The context of window_ops. Each part's owner must point to its staged table. */
struct windows {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    struct held_chunk **open;
    size_t count;
    bool closing;
};

extern const struct team_ops window_ops;

void windows_init(struct windows *windows);
/* Sends the hands away, before their team is freed. */
void windows_close(struct windows *windows);
void windows_free(struct windows *windows);

/* Notes the keys of a change to the part's table. */
void windows_note(struct windows *windows, const struct part *part, const struct change *change);
/* One that `reached` has passed, or NULL. It is the caller's until it is released. */
struct held_chunk *windows_take(struct windows *windows, const struct capture_ops *log,
                                const char *reached);
/* Fills an empty batch with the next of its rows that count, from `*offset`, which starts at 0. */
bool window_read(struct held_chunk *window, uint64_t *offset, struct batch *out, struct error *err);
void windows_release(struct windows *windows, struct held_chunk *window);
