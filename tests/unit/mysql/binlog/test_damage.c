/*
 * Logs that real servers wrote (scripts/generate_binlogs.py), with no checksums to stop damage
 * before it reaches the decoders. Each event has a block of its own, so an overrun shows.
 */
#include "unit.h"

#include "base/file.h"
#include "mysql/binlog/group.h"
#include "mysql/events/show.h"

enum {
    NEIGHBOURS = 3, /* Read on each side of a damaged event: its table map, its rows, a commit. */
    LOGGED_ROWS = 6,
};

static const char *const paths[] = {"mysql/binlog/mysql.binlog", "mysql/binlog/mariadb.binlog"};

struct log {
    struct buf bytes;
    struct cursor *events;
    size_t count;
};

struct reading {
    struct log_format format;
    struct grouper grouper;
    struct shown_tables tables;
    struct unpacker payloads, packed_events;
    struct fields fields;
    size_t rows_events;
};

static struct log load(const char *path)
{
    struct log log = {0};
    assert_true(file_read_whole(path, MIB, &log.bytes, &(struct error){0}));
    struct cursor cur = cursor_over(log.bytes.data, log.bytes.len);
    for (cursor_take(&cur, EVENT_FIRST_OFFSET); cursor_left(&cur);)
        *ARRAY_PUSH(log.events, log.count) = cursor_slice(&cur, event_claimed_size(cur.at));
    assert_false(cur.failed);
    return log;
}

static void unload(struct log *log)
{
    buf_free(&log->bytes);
    free(log->events);
}

static bool show(struct reading *self, struct event *event, struct error *err)
{
    bool ok = (!unpack_is_needed(event->type) || unpack_event(&self->packed_events, event, err)) &&
              shown_tables_follow(&self->tables, &self->format, event, err) &&
              show_body(&self->fields, &self->tables, &self->format, event, err);
    self->rows_events += ok && event_is_rows(event->type);
    return ok;
}

static bool show_payload(struct reading *self, const struct event *event, struct error *err)
{
    struct event inner = {.type = EVENT_PAYLOAD};
    bool ok = unpack_payload_open(&self->payloads, event, &(struct payload_head){0}, err);
    while (ok && inner.type)
        ok = unpack_payload_next(&self->payloads, &self->format, &inner, err) &&
             (!inner.type || show(self, &inner, err));
    return ok;
}

/* Gives the event to both of its readers, and says whether it could be shown. */
static bool take(struct reading *self, struct cursor bytes)
{
    size_t len = cursor_left(&bytes);
    uint8_t *copy = memcpy(mem_alloc(1, len), bytes.at, len);
    struct event event = {0};
    struct error err = {0}, grouping = {0};
    bool ok = event_parse(&self->format, copy, len, &event, &err);
    if (ok && !grouper_feed(&self->grouper, &self->format, &event, &grouping)) {
        assert_true(grouping.kind && grouping.message[0]);
        grouper_free(&self->grouper);
        self->grouper = (struct grouper){0};
    }
    ok = ok && (event.type == EVENT_PAYLOAD ? show_payload(self, &event, &err)
                                            : show(self, &event, &err));
    assert_true(ok || (err.kind && err.message[0]));
    free(copy);
    return ok;
}

/* Reads the events within `reach` of the one at `at`, with `damaged` in its place. */
static size_t read_around(const struct log *log, size_t at, size_t reach, struct cursor damaged,
                          bool *shown)
{
    struct reading self = {.fields.json = true};
    for (size_t i = 0; i < log->count && i <= at + reach; i++) {
        if (i == at)
            *shown = take(&self, damaged);
        else if (!i || i + reach >= at)
            take(&self, log->events[i]);
    }
    assert_true(charset_is_valid_utf8(buf_text(&self.fields.out), self.fields.out.len));
    grouper_free(&self.grouper);
    shown_tables_free(&self.tables);
    unpacker_free(&self.payloads);
    unpacker_free(&self.packed_events);
    buf_free(&self.fields.out);
    return self.rows_events;
}

static void sound_logs_are_read_whole(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct log log = load(paths[i]);
        bool shown;
        assert_int_equal(read_around(&log, 0, log.count, log.events[0], &shown), LOGGED_ROWS);
        for (size_t at = 0; at < log.count; at++) {
            read_around(&log, at, NEIGHBOURS, log.events[at], &shown);
            assert_true(shown);
        }
        unload(&log);
    }
}

static void check_cuts(const struct log *log, size_t at)
{
    size_t size = cursor_left(&log->events[at]);
    uint8_t *bytes = memcpy(mem_alloc(1, size), log->events[at].at, size), type = bytes[4];
    bool shown;
    for (size_t len = 1; len < size; len++) {
        read_around(log, at, 0, cursor_over(log->events[at].at, len), &shown);
        assert_false(shown);
        /* With a header that agrees, only the body can tell. Many may end early; these may not. */
        bytes[9] = (uint8_t)len;
        bytes[10] = (uint8_t)(len >> 8);
        read_around(log, at, NEIGHBOURS, cursor_over(bytes, len), &shown);
        bool rigid = type == EVENT_XID || type == EVENT_PAYLOAD || type == EVENT_XA_PREPARE ||
                     unpack_is_needed(type) || (event_is_rows(type) && len == size - 1);
        if (rigid && shown)
            fail_msg("%s was read when cut to %zu of %zu bytes", event_type_name(type), len, size);
    }
    free(bytes);
}

static void check_flips(const struct log *log, size_t at)
{
    static const uint8_t masks[] = {0x01, 0x08, 0x80, 0xff};
    size_t size = cursor_left(&log->events[at]);
    uint8_t *bytes = memcpy(mem_alloc(1, size), log->events[at].at, size);
    for (size_t i = 0; i < size * COUNT_OF(masks); i++) {
        bool shown;
        bytes[i % size] ^= masks[i / size];
        read_around(log, at, NEIGHBOURS, cursor_over(bytes, size), &shown);
        bytes[i % size] ^= masks[i / size];
    }
    free(bytes);
}

/* Any body may also come under any other type. */
static void check_types(const struct log *log, size_t at)
{
    size_t size = cursor_left(&log->events[at]);
    uint8_t *bytes = memcpy(mem_alloc(1, size), log->events[at].at, size);
    for (unsigned type = 0; type <= UINT8_MAX; type++) {
        bool shown;
        bytes[4] = (uint8_t)type;
        if (event_type_name(bytes[4]))
            read_around(log, at, NEIGHBOURS, cursor_over(bytes, size), &shown);
    }
    free(bytes);
}

static void damage_is_an_error_or_harmless(void **state)
{
    (void)state;
    for (size_t i = 0; i < COUNT_OF(paths); i++) {
        struct log log = load(paths[i]);
        for (size_t at = 0; at < log.count; at++) {
            check_cuts(&log, at);
            check_flips(&log, at);
            check_types(&log, at);
        }
        unload(&log);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(sound_logs_are_read_whole),
                                       cmocka_unit_test(damage_is_an_error_or_harmless)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
