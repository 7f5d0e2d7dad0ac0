#include "engine/copy/chunk.h"

#include "engine/rows.h"

enum {
    FIRST_CHUNK_MOST_ROWS = 20000 /* A server's estimate of a row's size may be far too low. */
};

void chunk_free(struct chunk *chunk)
{
    buf_free(&chunk->after);
    buf_free(&chunk->last);
}

void chunk_store(struct buf *out, const struct chunk *chunk)
{
    buf_varint(out, chunk->number);
    buf_varint(out, chunk->after.len);
    buf_add(out, chunk->after.data, chunk->after.len);
    buf_add(out, chunk->last.data, chunk->last.len);
}

bool chunk_restore(struct chunk *chunk, const void *bytes, size_t len)
{
    struct cursor cur = cursor_over(bytes, len);
    chunk->number = cursor_varint(&cur);
    struct cursor after = cursor_slice(&cur, cursor_varint(&cur));
    buf_add(&chunk->after, after.at, cursor_left(&after));
    buf_add(&chunk->last, cur.at, cursor_left(&cur));
    return !cur.failed;
}

static const struct cell *bound_of(const struct buf *bound, const struct table *table,
                                   struct arena *arena)
{
    struct cursor cur = cursor_over(bound->data, bound->len);
    return bound->len ? row_restore(&cur, table, arena) : NULL;
}

struct key_range chunk_range(const struct chunk *chunk, const struct table *table,
                             struct arena *arena)
{
    return (struct key_range){bound_of(&chunk->after, table, arena),
                              bound_of(&chunk->last, table, arena)};
}

uint64_t cutter_rows_for(const struct cutter *cutter, uint64_t rows, uint64_t bytes)
{
    return size_max(cutter->chunk_bytes / (bytes / size_max(rows, 1) + 1), 1);
}

struct cutter cutter_for(const struct table_info *info, size_t chunk_bytes)
{
    struct cutter cutter = {info->table, !info->table->identity, chunk_bytes};
    cutter.chunk_rows = size_min(cutter_rows_for(&cutter, info->rows, info->rows ? info->bytes : 0),
                                 size_min(FIRST_CHUNK_MOST_ROWS, chunk_bytes / 64 + 1));
    return cutter;
}

void cutter_free(struct cutter *cutter)
{
    while (cutter->gap_count)
        chunk_free(&cutter->gaps[--cutter->gap_count]);
    free(cutter->gaps);
    chunk_free(&cutter->next);
}

static int by_number(const void *left, const void *right)
{
    const struct chunk *a = left, *b = right;
    return (a->number > b->number) - (a->number < b->number);
}

static void copy_bound(struct buf *to, const struct buf *from)
{
    to->len = 0;
    buf_add(to, from->data, from->len);
}

void cutter_resume(struct cutter *cutter, struct chunk *finished, size_t count)
{
    if (count)
        qsort(finished, count, sizeof *finished, by_number);
    struct chunk *next = &cutter->next;
    for (const struct chunk *chunk = finished; chunk < finished + count; chunk++) {
        if (chunk->after.len != next->after.len ||
            (next->after.len &&
             memcmp(chunk->after.data, next->after.data, next->after.len) != 0)) {
            struct chunk *gap = ARRAY_PUSH(cutter->gaps, cutter->gap_count);
            gap->number = next->number;
            copy_bound(&gap->after, &next->after);
            copy_bound(&gap->last, &chunk->after);
        }
        next->number = chunk->number + 1;
        copy_bound(&next->after, &chunk->last);
        cutter->ended = !chunk->last.len;
    }
}

bool cutter_next(struct cutter *cutter, const struct scan_ops *scan, void *conn, uint64_t rows,
                 struct chunk *out, struct error *err)
{
    if (cutter->gap_count) {
        *out = cutter->gaps[--cutter->gap_count];
        return true;
    }
    struct chunk *next = &cutter->next;
    struct batch *found = batch_new();
    bool ok = cutter->is_whole || !scan->bound ||
              scan->bound(conn, cutter->table, bound_of(&next->after, cutter->table, &found->arena),
                          rows, found, err);
    if (ok) {
        out->number = next->number++;
        copy_bound(&out->after, &next->after);
        if (found->change_count)
            row_store(&out->last, cutter->table, found->changes->after);
        copy_bound(&next->after, &out->last);
        cutter->ended = !found->change_count;
    }
    batch_unref(found);
    return ok;
}
