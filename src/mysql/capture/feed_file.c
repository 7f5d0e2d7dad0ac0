/* A binlog file is FE 'b' 'i' 'n', then events, of which the first is a format description. */
#include "mysql/capture/feed.h"

#include "base/clock.h"
#include "base/input.h"

#include <inttypes.h>
#include <sys/stat.h>

enum {
    FOLLOW_POLL_MS = 50,
    MID_WRITE_PATIENCE = 10, /* Polls to wait for the rest of an event in a file that is open. */
};

static const char magic[] = "\xfe"
                            "bin";

struct file_feed {
    struct feed base;
    const char *const *paths;
    size_t count, opened;
    bool follow;
    char *path;
    struct input *input;
    struct log_pos next_file; /* What a rotation named. */
    struct log_pos last_file;
    bool has_format, ended; /* `ended`: by a rotation or a stop. */
    bool offsets_match;     /* Not so in a relay log, or in a piece that was cut from a dump. */
};

static void name_from_path(struct log_pos *at, const char *path)
{
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path,
               *dot = strrchr(name, '.');
    size_t len = dot && (strcmp(dot, ".gz") == 0 || strcmp(dot, ".zst") == 0) ? (size_t)(dot - name)
                                                                              : strlen(name);
    if (strcmp(path, "-") == 0 || !log_pos_set_file(at, name, len))
        log_pos_set_file(at, "stdin", strlen("stdin"));
}

static bool starts_with_magic(struct cursor bytes)
{
    return cursor_left(&bytes) >= EVENT_FIRST_OFFSET &&
           memcmp(bytes.at, magic, EVENT_FIRST_OFFSET) == 0;
}

static bool check_sequence(const struct file_feed *self, struct error *err)
{
    int64_t distance;
    const char *last = self->last_file.file, *next = self->base.at.file;
    if (!log_file_distance(last, next, &distance))
        return true;
    if (distance != 1) {
        error_format(err, ERROR_USAGE, "%s does not come right after %s", next, last);
        return error_hint(err,
                          "give the files in order and with no gap, or read them in separate runs");
    }
    return self->ended || self->base.file_is_open ||
           error_set(err, ERROR_CORRUPT, "%s is truncated: it ends with no rotation to %s", last,
                     next);
}

static void begin_file(struct file_feed *self)
{
    input_skip(self->input, EVENT_FIRST_OFFSET);
    self->base.at.offset = EVENT_FIRST_OFFSET;
    self->base.format = (struct log_format){0};
    self->last_file = self->base.at;
    self->next_file.file[0] = '\0';
    self->has_format = self->ended = false;
}

static bool open_file(struct file_feed *self, const char *path, struct error *err)
{
    input_close(self->input);
    mem_replace(&self->path, path);
    self->input = input_open(path, err);
    struct cursor head;
    if (!self->input || !input_peek(self->input, EVENT_FIRST_OFFSET, &head, err))
        return false;
    if (!starts_with_magic(head)) {
        bool encrypted = cursor_left(&head) >= 4 && memcmp(head.at,
                                                           "\xfd"
                                                           "bin",
                                                           4) == 0;
        error_format(err, ERROR_CORRUPT, "%s is %s",
                     strcmp(path, "-") == 0 ? "standard input" : path,
                     encrypted            ? "an encrypted binlog"
                     : cursor_left(&head) ? "not a binlog file"
                                          : "empty, and not a binlog file");
        return error_hint(err, encrypted
                                   ? "read it through its server, as mysql://HOST --from FILE:4"
                                   : "give a file such as binlog.000001, plain or compressed with "
                                     "gzip or zstd, or a mysql:// URL");
    }
    name_from_path(&self->base.at, path);
    if (!check_sequence(self, err))
        return false;
    begin_file(self);
    return true;
}

/* What the server called its next file. One with no number is followed by NAME.1. */
static struct log_pos name_successor(const struct file_feed *self)
{
    const char *name = self->last_file.file, *dot = strrchr(name, '.'),
               *digits = dot ? dot + 1 : "";
    char *text = mem_printf("%.*s.%0*llu", (int)(dot ? (size_t)(dot - name) : strlen(name)), name,
                            (int)strlen(digits), strtoull(digits, NULL, 10) + 1);
    struct log_pos next = {0};
    log_pos_set_file(&next, text, size_min(strlen(text), PLACE_FILE_BYTES - 1));
    free(text);
    return next;
}

/* The path of the file after this one, if it is there and has been begun. The caller frees it. */
static char *find_successor(const struct file_feed *self)
{
    if (!self->ended && !self->base.file_is_open)
        return NULL;
    const char *slash = strrchr(self->path, '/');
    char *path = mem_printf("%.*s%s", slash ? (int)(slash + 1 - self->path) : 0, self->path,
                            name_successor(self).file);
    struct stat status;
    if (stat(path, &status) == 0 && status.st_size >= EVENT_FIRST_OFFSET)
        return path;
    free(path);
    return NULL;
}

/* Moves on from the end of a file. Leaves `*state` as FEED_EVENT if there may be more to read. */
static bool at_file_end(struct file_feed *self, enum feed_state *state, struct error *err)
{
    if (self->opened < self->count)
        return open_file(self, self->paths[self->opened++], err);
    if (!self->follow) {
        *state = FEED_END;
        return true;
    }
    char *successor = find_successor(self);
    struct cursor late; /* What was written between our last read and the new file. */
    bool ok = input_peek(self->input, 1, &late, err);
    if (ok && successor && !cursor_left(&late)) {
        ok = open_file(self, successor, err);
    } else if (ok && !cursor_left(&late)) {
        clock_sleep_ms(FOLLOW_POLL_MS);
        *state = FEED_IDLE;
    }
    free(successor);
    return ok;
}

static bool peek_patiently(struct file_feed *self, size_t len, struct cursor *bytes,
                           struct error *err)
{
    for (int polls = 0;; polls++) {
        if (!input_peek(self->input, len, bytes, err))
            return false;
        if (cursor_left(bytes) >= len)
            return true;
        bool may_grow = self->opened == self->count &&
                        (self->follow || (self->base.file_is_open && polls < MID_WRITE_PATIENCE));
        if (!may_grow)
            break;
        if (!clock_sleep_ms(FOLLOW_POLL_MS))
            return stop_check(err);
    }
    error_format(err, ERROR_CORRUPT, "the file is truncated: it ends %zu bytes into an event",
                 cursor_left(bytes));
    return error_hint(err, "all before this place has been read; copy the file again, or use "
                           "--follow if it is still being written");
}

static bool note_event(struct file_feed *self, const struct event *event, struct error *err)
{
    struct feed *feed = &self->base;
    if (!self->has_format) {
        if (event->type != EVENT_FORMAT)
            return error_set(err, ERROR_CORRUPT,
                             "the file does not begin with a format description");
        self->has_format = true;
        self->offsets_match = event->log_pos && !(event->flags & EVENT_FLAG_RELAY_LOG);
        feed->file_is_open = event->flags & EVENT_FLAG_IN_USE;
    }
    uint64_t end = feed->at.offset + event->size;
    if (self->offsets_match && event->log_pos && event->log_pos != (uint32_t)end)
        return error_set(err, ERROR_CORRUPT,
                         "the event is corrupt or out of place: it claims to end at %u",
                         event->log_pos);
    feed->at.offset = end;
    self->ended = event->type == EVENT_ROTATE || event->type == EVENT_STOP;
    if (event->type != EVENT_ROTATE)
        return true;
    struct cursor file;
    int64_t distance;
    if (!event_read_place(event, &file, &self->next_file.offset, err))
        return false;
    if (self->offsets_match && log_pos_set_file(&self->next_file, file.at, cursor_left(&file)) &&
        log_file_distance(feed->at.file, self->next_file.file, &distance))
        feed->at = self->next_file;
    return true;
}

static bool read_event(struct file_feed *self, struct event *event, struct error *err)
{
    struct cursor bytes;
    if (!peek_patiently(self, EVENT_HEADER_BYTES, &bytes, err))
        return false;
    uint32_t size = event_claimed_size(bytes.at);
    if (size < EVENT_HEADER_BYTES || size > EVENT_MAX_BYTES)
        return error_set(err, ERROR_CORRUPT,
                         "the event is corrupt: it claims %u bytes, and the limit is 1 GiB", size);
    if (!peek_patiently(self, size, &bytes, err) ||
        !event_parse(&self->base.format, bytes.at, size, event, err))
        return false;
    input_skip(self->input, size);
    return note_event(self, event, err);
}

static bool file_next(struct feed *feed, struct event *event, enum feed_state *state,
                      struct error *err)
{
    struct file_feed *self = (struct file_feed *)feed;
    *state = FEED_EVENT;
    event->type = 0;
    for (struct cursor bytes = {0};;) {
        if (self->input && !input_peek(self->input, EVENT_FIRST_OFFSET, &bytes, err))
            return false;
        if (self->input && self->ended &&
            starts_with_magic(bytes)) { /* Files that cat has joined. */
            feed->at = self->next_file.file[0] ? self->next_file : name_successor(self);
            begin_file(self);
        } else if (self->input && (cursor_left(&bytes) || !self->has_format)) {
            break;
        } else if (!at_file_end(self, state, err)) {
            return false;
        } else if (*state != FEED_EVENT) {
            return true;
        }
    }
    event->offset = feed->at.offset;
    if (read_event(self, event, err))
        return true;
    if (err->kind == ERROR_CORRUPT && !err->hint[0])
        error_advise(err, "all before this place has been read; get a sound copy of the file");
    return error_wrap(err, "%s:%" PRIu64, strcmp(self->path, "-") == 0 ? feed->at.file : self->path,
                      event->offset);
}

static bool file_ready(const struct feed *feed)
{
    const struct file_feed *self = (const struct file_feed *)feed;
    return !self->input || input_ready(self->input);
}

static void file_close(struct feed *feed)
{
    struct file_feed *self = (struct file_feed *)feed;
    input_close(self->input);
    free(self->path);
    free(self);
}

struct feed *feed_open_files(const char *const *paths, size_t count, bool follow)
{
    struct file_feed *self = mem_alloc(1, sizeof *self);
    *self = (struct file_feed){
        {file_next, file_ready, file_close, .counts_gtids = true}, paths, count, .follow = follow};
    return &self->base;
}
