/*
 * Cuts a table into stretches of its key, each of about the same number of bytes. The server finds
 * the bounds, so any key will do, however it is skewed or collated. One thread at a time.
 */
#pragma once

#include "driver/driver.h"

/* Its bounds are rows as row_store writes them; an empty one leaves that end open. */
struct chunk {
    uint64_t number; /* Rises along the key. */
    struct buf after, last;
};

void chunk_free(struct chunk *chunk);
void chunk_store(struct buf *out, const struct chunk *chunk);
/* Fills a zeroed chunk. False if the bytes are damaged. */
bool chunk_restore(struct chunk *chunk, const void *bytes, size_t len);
/* The cells are in `arena`, and point into the chunk. */
struct key_range chunk_range(const struct chunk *chunk, const struct table *table,
                             struct arena *arena);

struct cutter {
    const struct table *table;
    bool is_whole; /* One chunk is to have all of the table. */
    size_t chunk_bytes;
    uint64_t chunk_rows;
    struct chunk *gaps; /* Between those that an earlier run finished. */
    size_t gap_count;
    struct chunk next; /* Its `after` is known. */
    bool ended;
};

/* Borrows the table. */
struct cutter cutter_for(const struct table_info *info, size_t chunk_bytes);
void cutter_free(struct cutter *cutter);
/* Leaves out chunks that are finished, which it sorts. */
void cutter_resume(struct cutter *cutter, struct chunk *finished, size_t count);
/* Corrects the size of later chunks by what one has turned out to hold. */
uint64_t cutter_rows_for(const struct cutter *cutter, uint64_t rows, uint64_t bytes);

static inline bool cutter_has_more(const struct cutter *cutter)
{
    return cutter->gap_count || !cutter->ended;
}

/* Fills a zeroed chunk, of `rows` rows unless it is a gap or the last. There must be more. */
bool cutter_next(struct cutter *cutter, const struct scan_ops *scan, void *conn, uint64_t rows,
                 struct chunk *out, struct error *err);
