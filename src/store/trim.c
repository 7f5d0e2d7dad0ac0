#include "store/trim.h"

#include "base/clock.h"
#include "store/consumer.h"
#include "store/segment.h"

#include <sys/statvfs.h>

static uint64_t measure(const char *dir, uint64_t first, uint64_t last)
{
    uint64_t bytes = 0;
    for (uint64_t number = first; number && number <= last; number++)
        bytes += store_segment_bytes(dir, number);
    return bytes;
}

/* Judges a segment by the label of the next, which says where and when it ended. */
static bool may_go(const struct segment *next, const struct consumers *consumers,
                   const struct store_retention *rules, struct store_trimmed *out)
{
    bool old =
        rules->keep_s >= 0 && (clock_wall_us() - next->made_us) / US_PER_SECOND >= rules->keep_s;
    bool large = out->bytes_left >= rules->limit_bytes && (consumers->count || rules->by_hand);
    if (!old && !large)
        return false;
    for (size_t i = 0; i < consumers->count; i++) {
        if (!rules->contains(consumers->items[i].checkpoint, next->checkpoint)) {
            out->holder = mem_strdup(consumers->items[i].name);
            return false;
        }
    }
    return true;
}

bool store_trim(const char *dir, const struct store_retention *rules, struct store_trimmed *out,
                struct error *err)
{
    *out = (struct store_trimmed){0};
    struct consumers consumers = {0};
    struct store_end end;
    uint64_t first, last;
    bool ok = store_read_end(dir, &end, err) && store_list(dir, &first, &last, err) &&
              consumers_list(dir, &consumers, err);
    if (ok && first) {
        out->segments_left = last - first + 1;
        out->bytes_left = measure(dir, first, last);
    }
    for (bool goes = true; ok && goes && first && first < end.segment; first++) {
        struct segment next;
        ok = segment_open(&next, dir, first + 1, &end, err);
        goes = ok ? may_go(&next, &consumers, rules, out) : (ok = err->kind == ERROR_PURGED);
        segment_close(&next);
        if (!goes)
            break;
        uint64_t bytes = size_min(store_segment_bytes(dir, first), out->bytes_left);
        /* One at a time, so that a loss of power leaves no hole. */
        ok = store_remove_segment(dir, first, err) && store_sync_dir(dir, err);
        out->segments++;
        out->segments_left--;
        out->bytes += bytes;
        out->bytes_left -= bytes;
    }
    arena_free(&consumers.arena);
    return ok;
}

struct store_disk store_measure_disk(const char *dir)
{
    struct statvfs disk = {0};
    char *path = mem_printf("%s%s", *dir == '/' ? "/" : "./", dir);
    for (char *slash; statvfs(path, &disk) != 0 && (slash = strrchr(path, '/'));)
        *slash = '\0';
    free(path);
    return (struct store_disk){(uint64_t)disk.f_bavail * disk.f_frsize,
                               (uint64_t)disk.f_blocks * disk.f_frsize};
}

uint64_t store_measure(const char *dir)
{
    uint64_t first, last;
    struct error unreadable; /* Opening the store will say so. */
    store_list(dir, &first, &last, &unreadable);
    return measure(dir, first, last);
}

uint64_t store_default_limit(const char *dir)
{
    return size_max((store_measure_disk(dir).free_bytes + store_measure(dir)) / 2, MIB);
}
