/*
 *     pos         record:COUNT
 *     checkpoint  record:COUNT:FIRST:WITHIN:LAST:TIME[,HASH]...
 *
 * COUNT is the number of records before the place. A job may be given other files when it carries
 * on, so its checkpoint also has the hash of the first record of the file in which it is, the
 * number of records since then, the hash of the last of them, and the latest commit. A later
 * file may begin at that time, so there follows a hash of each transaction that has it.
 */
#include "oceanbase/records/files.h"

#include "base/clock.h"
#include "base/input.h"
#include "base/log.h"
#include "format/oblogmsg/encode.h"
#include "model/datetime.h"
#include "mysql/driver.h"
#include "oceanbase/records/events.h"
#include "oceanbase/records/follower.h"
#include "oceanbase/records/recent.h"

#include <inttypes.h>
#include <strings.h>
#include <xxhash.h>

enum {
    FOLLOW_POLL_MS = 100,
    MOST_LATEST = 1000,
};

struct file_place {
    uint64_t count, first, within, last, time_us;
};

/* Zeroed, it is no limit. */
struct limit {
    bool by_count, by_time;
    uint64_t count;
    int64_t time_us;
};

struct files {
    struct record_log base;
    const struct capture_request *request;
    struct input *input;
    size_t path_at;
    uint64_t offset, size;     /* Of the last record in its file. */
    struct file_place read;    /* After that record, */
    struct file_place passed;  /* and after the last whole unit. */
    struct file_place resumed; /* Where the job was. */
    bool must_follow_on;       /* Its file is not among these. */
    struct limit from, until;
    struct recent recent;
    uint64_t latest[MOST_LATEST]; /* The transactions whose time is that of `passed`. */
    size_t latest_count;
};

bool files_recognise(const void *bytes, size_t len)
{
    struct cursor start = cursor_over(bytes, len);
    uint64_t kind = cursor_le(&start, 2), version = cursor_le(&start, 2);
    return !start.failed && kind == 3 && version <= 1;
}

static bool parse_place(const char *text, struct file_place *place)
{
    uint64_t *const fields[] = {&place->count, &place->first, &place->within, &place->last,
                                &place->time_us};
    *place = (struct file_place){0};
    if (strncmp(text, "record:", 7) != 0)
        return false;
    char *at = (char *)text + 6;
    size_t i = 0;
    for (; i < COUNT_OF(fields) && *at == ':' && at[1] >= '0' && at[1] <= '9'; i++)
        *fields[i] = strtoull(at + 1, &at, 10);
    return !*at || (i == COUNT_OF(fields) && *at == ',');
}

static bool parse_limit(const char *text, struct limit *limit, struct error *err)
{
    struct file_place place;
    if (!text || strcasecmp(text, "earliest") == 0 || strcasecmp(text, "caught-up") == 0)
        return true;
    limit->by_count = parse_place(text, &place);
    limit->count = place.count;
    limit->by_time =
        strncasecmp(text, "time:", 5) == 0 && datetime_parse_rfc3339(text + 5, &limit->time_us);
    if (limit->by_count || limit->by_time)
        return true;
    error_format(err, ERROR_USAGE, "%s is not a place in a file of records", text);
    return error_hint(err, "write earliest, time:2026-01-31T08:00:00Z or a printed pos");
}

static const char *path_of(const struct files *self)
{
    return self->request->source->paths[self->path_at];
}

static void files_locate(const struct record_log *log, struct error *err)
{
    const struct files *self = (const struct files *)log;
    error_prefix(err, "%s, offset %" PRIu64, path_of(self), self->offset);
}

/* Shows the next record of an input, or else all that is left of it. */
static bool peek_record(struct input *input, struct cursor *bytes, bool *is_whole,
                        struct error *err)
{
    *is_whole = false;
    if (!input_peek(input, LOGMSG_ENVELOPE_LEN, bytes, err))
        return false;
    if (cursor_left(bytes) < LOGMSG_ENVELOPE_LEN)
        return true;
    uint64_t size = logmsg_size(bytes->at);
    if (size > GIB)
        return error_set(err, ERROR_CORRUPT,
                         "a record claims %" PRIu64 " bytes, past the limit of 1 GiB", size);
    if (!input_peek(input, (size_t)size, bytes, err))
        return false;
    *is_whole = cursor_left(bytes) >= size;
    bytes->end = *is_whole && size ? bytes->at + size : bytes->end;
    return true;
}

static uint64_t hash_of(struct cursor record)
{
    return XXH3_64bits(record.at, cursor_left(&record)) | 1;
}

static bool count_record(struct files *self, const struct logmsg_record *record, struct error *err)
{
    struct file_place *read = &self->read;
    uint64_t time_us = (uint64_t)record_commit_us(record);
    read->last = hash_of(cursor_over(record->bytes, record->size));
    if (!self->offset && read->count == self->passed.count) { /* Not inside a transaction. */
        read->first = read->last;
        read->within = 0;
    }
    read->count++;
    read->within++;
    bool is_other = read->count == self->resumed.count && self->resumed.first &&
                    read->last != self->resumed.last;
    if (is_other || (self->must_follow_on && time_us < self->resumed.time_us)) {
        error_format(err, ERROR_CONFIG,
                     "these records do not carry on from those that the job has");
        return error_hint(err, "give the file in which it stopped, or use another --name");
    }
    self->must_follow_on = false;
    if (record->head.type != LOGMSG_HEARTBEAT && time_us > read->time_us)
        read->time_us = time_us;
    return true;
}

static bool read_record(struct files *self, bool waits, struct logmsg_record *record,
                        enum arrival *arrival, struct error *err)
{
    const struct capture_request *request = self->request;
    *arrival = ARRIVAL_NOTHING;
    input_skip(self->input, self->size);
    self->offset += self->size;
    self->size = 0;
    while (waits || input_ready(self->input)) {
        struct cursor bytes;
        bool is_whole, is_last = self->path_at + 1 == request->source->path_count;
        if (!peek_record(self->input, &bytes, &is_whole, err))
            return false;
        if (!is_whole && is_last && request->follow && strcmp(path_of(self), "-") != 0)
            return !waits || clock_sleep_ms(FOLLOW_POLL_MS) || stop_check(err);
        if (cursor_left(&bytes)) {
            *arrival = ARRIVAL_RECORD;
            self->size = cursor_left(&bytes);
            return record_parse(bytes.at, self->size, record, err) &&
                   count_record(self, record, err);
        }
        if (is_last) {
            *arrival = ARRIVAL_END;
            return !self->from.by_count || self->read.count >= self->from.count ||
                   error_set(err, ERROR_CONFIG, "the files end before record:%" PRIu64,
                             self->from.count);
        }
        input_close(self->input);
        self->path_at++;
        self->offset = 0;
        if (!(self->input = input_open(path_of(self), err)))
            return false;
    }
    return true;
}

static bool files_next(struct record_log *log, bool waits, struct logmsg_record *record,
                       enum arrival *arrival, struct error *err)
{
    struct files *self = (struct files *)log;
    if (read_record(self, waits, record, arrival, err))
        return true;
    if (self->input && err->kind != ERROR_STOPPED)
        files_locate(log, err);
    return false;
}

static bool is_before(const struct files *self, const struct limit *limit, const struct unit *unit)
{
    return limit->by_time ? unit->time_us < limit->time_us : self->passed.count < limit->count;
}

static uint64_t hash_unit(const struct unit *unit)
{
    return XXH3_64bits_withSeed(unit->id, strlen(unit->id),
                                unit->content + (uint64_t)unit->time_us);
}

static bool files_judge(struct record_log *log, const struct unit *unit, enum verdict *verdict,
                        struct error *err)
{
    (void)err;
    struct files *self = (struct files *)log;
    bool has_until = self->until.by_count || self->until.by_time;
    if (has_until && !is_before(self, &self->until, unit)) {
        *verdict = VERDICT_END;
    } else if (self->request->checkpoint && is_before(self, &self->from, unit)) {
        *verdict = VERDICT_DROP;
    } else if (unit->id && unit->has_changes && recent_has(&self->recent, hash_unit(unit))) {
        log_warn_once("the files repeat transactions; each is delivered once");
        *verdict = VERDICT_DROP;
    } else if (is_before(self, &self->from, unit)) {
        *verdict = VERDICT_FOLLOW;
    } else {
        *verdict = VERDICT_DELIVER;
        self->from = (struct limit){0};
    }
    return true;
}

static void files_put_pos(struct record_log *log, const struct unit *unit, bool after,
                          struct buf *out)
{
    (void)unit;
    const struct files *self = (const struct files *)log;
    buf_str(out, "record:");
    buf_u64(out, after ? self->read.count : self->passed.count);
}

static void remember(struct files *self, uint64_t hash, bool is_latest)
{
    if (recent_has(&self->recent, hash))
        return;
    recent_add(&self->recent, hash, 0, INT64_MAX);
    if (is_latest && self->latest_count < MOST_LATEST) {
        self->latest[self->latest_count++] = hash;
    } else if (is_latest) { /* They are too many to list, so another file must begin after them. */
        self->latest_count = 0;
        self->read.time_us++;
    }
}

static void files_pass(struct record_log *log, const struct unit *unit, bool delivered)
{
    (void)delivered;
    struct files *self = (struct files *)log;
    if (self->read.time_us > self->passed.time_us)
        self->latest_count = 0;
    if (unit->id && unit->has_changes)
        remember(self, hash_unit(unit), (uint64_t)unit->time_us == self->read.time_us);
    self->passed = self->read;
}

static void files_put_checkpoint(struct record_log *log, struct buf *out)
{
    const struct files *self = (const struct files *)log;
    const struct file_place *at =
        self->passed.count > self->resumed.count ? &self->passed : &self->resumed;
    buf_printf(out, "record:%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64 ":%" PRIu64, at->count,
               at->first, at->within, at->last, at->time_us);
    for (size_t i = 0; i < self->latest_count; i++)
        buf_printf(out, ",%" PRIx64, self->latest[i]);
}

static bool files_have_ended(const struct record_log *log)
{
    const struct files *self = (const struct files *)log;
    return self->until.by_count && self->passed.count >= self->until.count;
}

static void files_close(struct record_log *log)
{
    struct files *self = (struct files *)log;
    input_close(self->input);
    recent_free(&self->recent);
    free(self);
}

/* Opens the file in which the job was, or else the first. */
static bool find_file(struct files *self, struct error *err)
{
    const struct file_place *resumed = &self->resumed;
    size_t count = self->request->source->path_count;
    for (; resumed->first && self->path_at < count; self->path_at++) {
        struct cursor bytes;
        bool is_whole;
        self->input = input_open(path_of(self), err);
        if (!self->input || !peek_record(self->input, &bytes, &is_whole, err))
            return false;
        bool found = is_whole && hash_of(bytes) == resumed->first;
        self->read.count = self->passed.count = resumed->count - (found ? resumed->within : 0);
        self->must_follow_on = !found;
        if (found || count == 1) /* Standard input cannot be opened twice. */
            return true;
        input_close(self->input);
    }
    self->path_at = 0;
    return (self->input = input_open(path_of(self), err)) != NULL;
}

static bool resume(struct files *self, const char *checkpoint)
{
    if (!parse_place(checkpoint, &self->resumed))
        return false;
    self->read.time_us = self->passed.time_us = self->resumed.time_us;
    for (const char *at = checkpoint; (at = strchr(at, ','));)
        remember(self, strtoull(++at, NULL, 16), true);
    return true;
}

static struct record_log *open_log(const struct capture_request *request, struct error *err)
{
    struct files *self = mem_alloc(1, sizeof *self);
    self->base = (struct record_log){files_next,   files_judge,          files_put_pos,
                                     files_pass,   files_put_checkpoint, files_have_ended,
                                     files_locate, .close = files_close};
    self->request = request;
    const char *zone = endpoint_property(request->source, "records-zone");
    const char *until = request->until_checkpoint ? request->until_checkpoint : request->until;
    bool ok =
        !zone || oblogmsg_parse_zone(zone, &self->base.zone_s) ||
        error_set(err, ERROR_USAGE, "--records-zone %s is not an offset such as +08:00", zone);
    if (ok && request->checkpoint && !resume(self, request->checkpoint)) {
        error_format(err, ERROR_CONFIG,
                     "the job's recorded position is not one in files of records");
        ok = error_hint(err, "give this job another --name");
    }
    if (ok &&
        parse_limit(request->checkpoint ? request->checkpoint : request->from, &self->from, err) &&
        parse_limit(until, &self->until, err) && find_file(self, err))
        return &self->base;
    files_close(&self->base);
    return NULL;
}

static void *files_open(const struct capture_request *request, struct error *err)
{
    struct record_log *log = open_log(request, err);
    return log ? follower_open(log, request, NULL, err) : NULL;
}

static bool files_print(const struct capture_request *request, const struct events_output *output,
                        struct error *err)
{
    struct record_log *log = open_log(request, err);
    return log && record_events_print(log, output, err);
}

static uint64_t count_of(const char *text)
{
    struct file_place place;
    return parse_place(text, &place) ? place.count : 0;
}

static bool contains(const char *checkpoint, const char *mark)
{
    return count_of(checkpoint) >= count_of(mark);
}

static void put_pos(struct buf *out, const char *checkpoint)
{
    buf_printf(out, "record:%" PRIu64, count_of(checkpoint));
}

static char *read_place(const char *text, const char *near, struct error *err)
{
    (void)near;
    struct limit limit = {0};
    return parse_limit(text, &limit, err) ? mem_strdup(text) : NULL;
}

static bool has_txn(const char *mark, const char *near, const struct txn *txn)
{
    (void)near;
    return contains(mark, txn->pos_after);
}

static char *advance(const char *checkpoint, const char *near, const struct txn *txn)
{
    (void)near;
    return mem_strdup(contains(checkpoint, txn->pos_after) ? checkpoint : txn->pos_after);
}

static const struct capture_ops capture_files = {
    .open = files_open,
    .read = follower_read,
    .close = follower_close,
    .contains = contains,
    .put_pos = put_pos,
    .read_place = read_place,
    .has_txn = has_txn,
    .advance = advance,
    .events = files_print,
};

static void disconnect(void *conn)
{
    (void)conn;
}

const struct driver driver_for_records = {
    .name = "oblogmsg",
    .disconnect = disconnect,
    .capture = &capture_files,
    .dialect = &driver_speaks_mysql,
};
