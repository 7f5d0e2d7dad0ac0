#include "engine/publish/window.h"

#include "engine/rows.h"
#include "model/value.h"

void windows_init(struct windows *windows)
{
    *windows = (struct windows){0};
    pthread_mutex_init(&windows->lock, NULL);
    pthread_cond_init(&windows->changed, NULL);
}

static void signal_flag(struct windows *windows, bool *flag)
{
    pthread_mutex_lock(&windows->lock);
    *flag = true;
    pthread_cond_broadcast(&windows->changed);
    pthread_mutex_unlock(&windows->lock);
}

void windows_close(struct windows *windows)
{
    signal_flag(windows, &windows->closing);
}

void windows_release(struct windows *windows, struct held_chunk *window)
{
    signal_flag(windows, &window->is_out);
}

void windows_free(struct windows *windows)
{
    pthread_cond_destroy(&windows->changed);
    pthread_mutex_destroy(&windows->lock);
    free(windows->open);
}

static void note_key(struct windows *windows, struct held_chunk *window, const struct buf *key)
{
    struct map *changed = &window->changed;
    if (window->is_void)
        return;
    *map_slot(changed, key->data, key->len) = windows;
    window->is_void =
        changed->keys.used + changed->count * 2 * sizeof *changed->entries > window->most_key_bytes;
    if (!window->is_void)
        return;
    map_free(changed);
    pthread_cond_broadcast(&windows->changed);
}

void windows_note(struct windows *windows, const struct part *part, const struct change *change)
{
    const struct cell *images[] = {change->before, change->after};
    struct buf key = {0};
    pthread_mutex_lock(&windows->lock);
    for (size_t i = 0; i < COUNT_OF(images); i++, key.len = 0) {
        if (images[i])
            value_pack_key(&key, change->table, images[i]);
        for (size_t at = 0; images[i] && at < windows->count; at++) {
            if (windows->open[at]->part == part)
                note_key(windows, windows->open[at], &key);
        }
    }
    pthread_mutex_unlock(&windows->lock);
    buf_free(&key);
}

struct held_chunk *windows_take(struct windows *windows, const struct capture_ops *log,
                                const char *reached)
{
    struct held_chunk *found = NULL;
    pthread_mutex_lock(&windows->lock);
    for (size_t i = 0; !found && i < windows->count; i++) {
        struct held_chunk *window = windows->open[i];
        if (window->high_mark && !window->is_out && !window->is_void &&
            log->contains(reached, window->high_mark))
            found = window;
    }
    pthread_mutex_unlock(&windows->lock);
    return found;
}

bool window_read(struct held_chunk *window, uint64_t *offset, struct batch *out, struct error *err)
{
    const uint8_t *head = spill_read(&window->rows, *offset, 4, err);
    struct cursor cur = cursor_over(head, 4);
    size_t len = cursor_le(&cur, 4);
    const uint8_t *piece = head ? spill_read(&window->rows, *offset + 4, len, err) : NULL;
    if (!piece)
        return false;
    *offset += 4 + len;
    struct buf key = {0};
    batch_hold(out, window->staged);
    for (cur = cursor_over(piece, len); cursor_left(&cur); key.len = 0) {
        const struct cell *row = row_restore(&cur, window->staged, &out->arena);
        if (window->changed.count)
            value_pack_key(&key, window->staged, row);
        if (key.len && map_get(&window->changed, key.data, key.len))
            continue;
        struct change *change = batch_add(out, CHANGE_READ, NULL);
        change->table = window->staged;
        change->after = row;
    }
    buf_free(&key);
    return true;
}

/* What the stream took before the window was open is in the log, so `visible` makes it seen. */
static char *fill(struct hand *hand, struct held_chunk *window, struct error *err)
{
    const struct scan_ops *scan = hand->spec->source.driver->scan;
    struct arena arena = {0};
    struct buf piece = {0};
    char *low_mark = scan->visible(hand->source, err);
    bool ok =
        low_mark && hand_open(hand, window->part,
                              chunk_range(window->chunk, window->part->info.table, &arena), err);
    for (bool ended = false; ok && !ended; piece.len = 0) {
        struct batch *batch = hand_read(hand, window->part, &ended, err);
        buf_le(&piece, 0, 4);
        for (size_t i = 0; batch && i < batch->change_count; i++)
            row_store(&piece, window->staged, batch->changes[i].after);
        size_t len = piece.len - 4;
        piece.len = 0;
        buf_le(&piece, len, 4);
        ok = batch && (!len || spill_add(&window->rows, piece.data, 4, piece.data + 4, len, err));
        batch_unref(batch);
    }
    free(low_mark);
    buf_free(&piece);
    arena_free(&arena);
    return ok ? scan->visible(hand->source, err) : NULL;
}

static bool try_chunk(struct hand *hand, struct part *part, const struct chunk *chunk, bool *is_out,
                      struct error *err)
{
    struct windows *windows = hand->context;
    struct held_chunk window = {part, chunk, *(const struct table **)part->owner,
                                .most_key_bytes =
                                    hand->spec->memory_bytes / 4 / hand->spec->workers};
    pthread_mutex_lock(&windows->lock);
    *ARRAY_PUSH(windows->open, windows->count) = &window;
    pthread_mutex_unlock(&windows->lock);
    char *high_mark = fill(hand, &window, err);
    pthread_mutex_lock(&windows->lock);
    window.high_mark = high_mark;
    while (high_mark && !window.is_out && !window.is_void && !windows->closing)
        pthread_cond_wait(&windows->changed, &windows->lock);
    size_t at = 0;
    while (windows->open[at] != &window)
        at++;
    windows->open[at] = windows->open[--windows->count];
    pthread_mutex_unlock(&windows->lock);
    bool ok = high_mark &&
              (window.is_out || window.is_void || error_set(err, ERROR_STOPPED, "interrupted"));
    *is_out = window.is_out;
    map_free(&window.changed);
    spill_free(&window.rows);
    free(high_mark);
    return ok;
}

static bool hold_chunk(struct hand *hand, struct part *part, const struct chunk *chunk,
                       struct error *err)
{
    bool ok = true;
    for (bool is_out = false; ok && !is_out;)
        ok = try_chunk(hand, part, chunk, &is_out, err);
    return ok;
}

const struct team_ops window_ops = {"copying", hold_chunk};
