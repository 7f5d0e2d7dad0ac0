/*
 *     logproxy-times   entries of segment:8 offset:8 latest_us:8 time_us:8, both times rising
 *
 * The first entry has only the time at which the store was made. While the store does not grow, the
 * last is written over; it lies within one sector, so it is never torn.
 */
#include "oceanbase/server/promises.h"

#include "base/clock.h"
#include "base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ENTRY_BYTES = 32,
    FRESH_MS = 2,
    NUDGE_MS = 1000,
    LEAST_TO_DROP = 4096,
};

struct promise {
    uint64_t segment, offset;
    int64_t latest_us; /* The latest commit before that place. */
    int64_t time_us;
};

struct promises {
    char *dir, *path;
    int claim, fd;
    pthread_mutex_t lock;
    struct promise *items;
    size_t count;
    struct store_end end;
    int64_t polled_ms, surveyed_ms;
};

static void put_entry(struct buf *out, const struct promise *promise)
{
    buf_le(out, promise->segment, 8);
    buf_le(out, promise->offset, 8);
    buf_le(out, (uint64_t)promise->latest_us, 8);
    buf_le(out, (uint64_t)promise->time_us, 8);
}

static bool save(int fd, const struct promises *self, size_t from, struct error *err)
{
    struct buf bytes = {0};
    for (size_t i = from; i < self->count; i++)
        put_entry(&bytes, &self->items[i]);
    bool ok = lseek(fd, (off_t)(from * ENTRY_BYTES), SEEK_SET) >= 0 &&
              file_write_all(fd, bytes.data, bytes.len, self->path, err) && fdatasync(fd) == 0;
    buf_free(&bytes);
    return ok || error_errno(err, errno, "write %s", self->path);
}

static bool save_afresh(struct promises *self, struct error *err)
{
    char *draft = mem_printf("%s.new", self->path);
    int fd = open(draft, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    bool ok = (fd >= 0 || error_errno(err, errno, "create %s", draft)) && save(fd, self, 0, err) &&
              (rename(draft, self->path) == 0 || error_errno(err, errno, "rename %s", draft)) &&
              store_sync_dir(self->dir, err);
    if (self->fd >= 0)
        close(self->fd);
    self->fd = fd;
    free(draft);
    return ok;
}

static bool load(struct promises *self, struct error *err)
{
    struct buf bytes = {0};
    struct stat facts;
    int fd = open(self->path, O_RDONLY | O_CLOEXEC);
    bool ok = fd < 0
                  ? errno == ENOENT
                  : fstat(fd, &facts) == 0 && read(fd, buf_reserve(&bytes, (size_t)facts.st_size),
                                                   (size_t)facts.st_size) == facts.st_size;
    if (!ok)
        error_format_errno(err, errno, "read %s", self->path);
    struct cursor cur = cursor_over(bytes.data, ok && fd >= 0 ? (size_t)facts.st_size : 0);
    while (ok && cursor_left(&cur) >= ENTRY_BYTES) {
        struct promise next;
        next.segment = cursor_le(&cur, 8);
        next.offset = cursor_le(&cur, 8);
        next.latest_us = (int64_t)cursor_le(&cur, 8);
        next.time_us = (int64_t)cursor_le(&cur, 8);
        if (!self->count || next.time_us > self->items[self->count - 1].time_us)
            *ARRAY_PUSH(self->items, self->count) = next;
        else if (cursor_left(&cur) >= ENTRY_BYTES) /* The last may have been cut off by a crash. */
            ok = error_set(err, ERROR_CORRUPT, "%s is damaged", self->path) ||
                 error_hint(err, "remove it; a client that then resumes may miss changes");
    }
    if (fd >= 0)
        close(fd);
    buf_free(&bytes);
    return ok;
}

struct promises *promises_open(const char *dir, struct error *err)
{
    struct promises *self = mem_alloc(1, sizeof *self);
    *self = (struct promises){mem_strdup(dir), mem_printf("%s/logproxy-times", dir), -1, -1};
    pthread_mutex_init(&self->lock, NULL);
    char *lock = mem_printf("%s.lock", self->path);
    self->claim = open(lock, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    bool ok = self->claim >= 0 || error_errno(err, errno, "create %s", lock);
    free(lock);
    if (ok && flock(self->claim, LOCK_EX | LOCK_NB) != 0)
        ok = error_set(err, ERROR_BUSY, "another process already serves the store %s", dir);
    if (ok && load(self, err))
        return self;
    promises_close(self);
    return NULL;
}

void promises_close(struct promises *self)
{
    if (!self)
        return;
    if (self->fd >= 0)
        close(self->fd);
    if (self->claim >= 0)
        close(self->claim);
    pthread_mutex_destroy(&self->lock);
    free(self->items);
    free(self->path);
    free(self->dir);
    free(self);
}

/* How many entries lie before a place. The first always does. */
static size_t count_before(const struct promises *self, uint64_t segment, uint64_t offset)
{
    size_t low = size_min(1, self->count), high = self->count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        const struct promise *at = &self->items[middle];
        if (at->segment < segment || (at->segment == segment && at->offset < offset))
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

/* Of those in segments that are gone, only the last still counts. */
static bool drop_old(struct promises *self, uint64_t first_segment)
{
    size_t old = count_before(self, first_segment, 0);
    if (old < LEAST_TO_DROP)
        return false;
    memmove(self->items + 1, self->items + old - 1, (self->count - old + 1) * sizeof *self->items);
    self->count -= old - 2;
    return true;
}

static bool promise(struct promises *self, bool closes, struct error *err)
{
    const struct store_end *end = &self->end;
    struct promise last = self->items[self->count - 1];
    bool is_there = last.segment == end->segment && last.offset == end->offset;
    /* A source that counts in whole seconds may yet commit in the one in which it was idle. */
    int64_t time_us = end->idle_us - end->idle_us % US_PER_SECOND;
    bool is_due =
        time_us > last.time_us || (closes && (!is_there || last.time_us <= last.latest_us));
    if (!is_due && (is_there || self->polled_ms - self->surveyed_ms < NUDGE_MS))
        return true;
    self->surveyed_ms = self->polled_ms;
    struct store_survey survey;
    bool ok = store_survey(self->dir, end, &survey, err);
    arena_free(&survey.arena);
    if (!ok)
        return false;
    /* So that it is later than all before it, even if those were raised to the last promise. */
    int64_t passed_us = survey.last_us > last.time_us ? survey.last_us : last.time_us;
    /* After a commit from the future, only these small steps let clients forget what they have. */
    if (!is_due && passed_us <= clock_wall_us())
        return true;
    time_us = time_us > passed_us ? time_us : passed_us ? passed_us + 1 : PROMISES_FIRST_US;
    self->count -= is_there;
    *ARRAY_PUSH(self->items, self->count) =
        (struct promise){end->segment, end->offset, survey.last_us, time_us};
    ok = drop_old(self, survey.first_segment) || self->fd < 0
             ? save_afresh(self, err)
             : save(self->fd, self, self->count - 1, err);
    if (!ok) /* What is not on disk must not be given out. */
        self->items[(self->count -= !is_there) - 1] = last;
    if (!ok && self->fd >= 0)
        close(self->fd);
    self->fd = ok ? self->fd : -1;
    return ok;
}

static bool refresh(struct promises *self, bool closes, struct error *err)
{
    int64_t now_ms = clock_steady_ms();
    if (!closes && now_ms - self->polled_ms < FRESH_MS)
        return true;
    self->polled_ms = now_ms;
    if (!store_read_end(self->dir, &self->end, err))
        return false;
    if (!self->count || self->items->latest_us != self->end.born_us) {
        self->count = 0;
        *ARRAY_PUSH(self->items, self->count) = (struct promise){.latest_us = self->end.born_us};
        if (self->fd >= 0)
            close(self->fd);
        self->fd = -1;
    }
    return !self->end.segment || promise(self, closes, err);
}

bool promises_poll(struct promises *self, bool closes, struct store_end *end, int64_t *safe_us,
                   struct error *err)
{
    pthread_mutex_lock(&self->lock);
    bool ok = refresh(self, closes, err);
    *end = self->end;
    *safe_us = self->count ? self->items[self->count - 1].time_us : 0;
    pthread_mutex_unlock(&self->lock);
    return ok;
}

static int64_t time_before(struct promises *self, uint64_t segment, uint64_t offset)
{
    pthread_mutex_lock(&self->lock);
    size_t count = count_before(self, segment, offset);
    int64_t time_us = count ? self->items[count - 1].time_us : 0;
    pthread_mutex_unlock(&self->lock);
    return time_us;
}

int64_t promises_floor(struct promises *self, const struct store_reader *reader)
{
    return time_before(self, reader->segment.file.number, reader->offset);
}

int64_t promises_before(struct promises *self, uint64_t segment)
{
    return time_before(self, segment, 0);
}

int64_t promises_seek_time(struct promises *self, int64_t time_us)
{
    pthread_mutex_lock(&self->lock);
    size_t at = self->count;
    while (at > 1 && self->items[at - 1].time_us >= time_us)
        at--;
    if (at < self->count && self->items[at].latest_us < time_us)
        time_us = self->items[at].latest_us;
    pthread_mutex_unlock(&self->lock);
    return time_us;
}
