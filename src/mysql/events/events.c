#include "mysql/events/events.h"

#include "base/clock.h"
#include "base/log.h"
#include "mysql/capture/start.h"
#include "mysql/events/range.h"
#include "mysql/events/show.h"
#include "mysql/server/log.h"

#define WRITE_BYTES (128 * KIB)

struct printer {
    const struct capture_request *request;
    const struct events_output *output;
    struct feed *feed;
    struct range range;
    struct log_pos pos; /* Where the event in hand starts. */
    struct shown_tables tables;
    struct unpacker payloads, packed_events;
    struct fields fields;
    size_t whole_len;   /* Of the output, up to the end of the last event. */
    bool ends_with_log; /* The server sends no more than it has now. */
    bool seeking;       /* Read up to the start of the range, and no further. */
};

static bool flush(struct printer *self, struct error *err)
{
    size_t len = self->whole_len;
    self->fields.out.len = self->whole_len = 0;
    return !len ||
           self->output->outlet->write(self->output->outlet_self, self->fields.out.data, len, err);
}

/* An event inside a payload has the place of that payload. */
static void open_event(struct printer *self, const struct event *event, bool inner)
{
    struct fields *fields = &self->fields;
    const char *name = event_type_name(event->type);
    name = name ? name : "unknown";
    fields->follows = !fields->json;
    if (fields->json) {
        fields_open(fields, NULL, '{');
        fields_string(fields, "type", name);
        fields_string(fields, "file", self->pos.file);
        fields_number(fields, "offset", self->pos.offset);
    } else {
        log_put_printable(&fields->out, self->pos.file, strlen(self->pos.file));
        buf_printf(&fields->out, ":%llu %s", (unsigned long long)self->pos.offset, name);
    }
    if (inner)
        fields_bool(fields, "in_payload", true);
    if (event->flags & EVENT_FLAG_ARTIFICIAL)
        fields_bool(fields, "artificial", true);
    fields_number(fields, "code", event->type);
    fields_time(fields, "ts", (int64_t)event->time * US_PER_SECOND, 0);
    fields_number(fields, "server_id", event->server_id);
    fields_number(fields, "size", event->size);
    fields_number(fields, "log_pos", event->log_pos);
    fields_number(fields, "flags", event->flags);
}

static bool close_event(struct printer *self, struct error *err)
{
    buf_str(&self->fields.out, self->fields.json ? "}\n" : "\n");
    self->whole_len = self->fields.out.len;
    return self->whole_len < WRITE_BYTES || flush(self, err);
}

static bool print_plain(struct printer *self, struct event *event, bool inner, struct error *err)
{
    const struct log_format *format = &self->feed->format;
    open_event(self, event, inner);
    return (!unpack_is_needed(event->type) || unpack_event(&self->packed_events, event, err)) &&
           shown_tables_follow(&self->tables, format, event, err) &&
           show_body(&self->fields, &self->tables, format, event, err) && close_event(self, err);
}

static bool print_payload(struct printer *self, const struct event *event, struct error *err)
{
    struct payload_head head;
    if (!unpack_payload_open(&self->payloads, event, &head, err))
        return false;
    open_event(self, event, false);
    fields_string(&self->fields, "compression", head.algorithm ? "none" : "zstd");
    fields_number(&self->fields, "payload_size", head.packed_bytes);
    fields_number(&self->fields, "uncompressed_size", head.plain_bytes);
    if (!close_event(self, err))
        return false;
    struct event inner;
    while (unpack_payload_next(&self->payloads, &self->feed->format, &inner, err)) {
        if (!inner.type)
            return true;
        if (!print_plain(self, &inner, true, err))
            return false;
    }
    return false;
}

/* After a rotation the feed is already in the next file, but the event is in the last one. */
static void locate(struct printer *self, const struct event *event)
{
    bool made_up = event->flags & EVENT_FLAG_ARTIFICIAL && self->feed->server[0];
    if (event->type != EVENT_ROTATE || made_up)
        self->pos = self->feed->at;
    if (!made_up)
        self->pos.offset = event->offset;
}

static bool on_event(struct printer *self, struct event *event, struct error *err)
{
    bool inside, ok;
    locate(self, event);
    if (!range_take(&self->range, self->feed, event, &self->pos, &inside, err))
        return false;
    if (!inside || self->seeking)
        ok = shown_tables_follow(&self->tables, &self->feed->format, event, err);
    else if (event->type == EVENT_PAYLOAD)
        ok = print_payload(self, event, err);
    else
        ok = print_plain(self, event, false, err);
    if (ok && event->type == EVENT_START_ENCRYPTION && !self->feed->server[0] &&
        !(event->flags & EVENT_FLAG_IGNORABLE)) {
        error_format(err, ERROR_UNSUPPORTED, "the rest of the file is encrypted");
        ok = error_hint(err, "read it through its server, as mysql://HOST --from FILE:4");
    }
    return ok || feed_wrap(&self->pos, self->pos.offset, err);
}

static bool on_idle(struct printer *self, struct event *event, struct error *err)
{
    /* A heartbeat also stands for skipped transactions, so it proves no end of a past range. */
    if (!self->ends_with_log)
        range_note_idle(&self->range);
    self->pos = self->feed->at;
    bool shown = self->output->heartbeats && !self->seeking && event_is_heartbeat(event->type);
    return (!shown || print_plain(self, event, false, err)) && flush(self, err);
}

/* Takes over `feed`, which may be NULL after a failure to open one. */
static bool read_feed(struct printer *self, struct feed *feed, struct error *err)
{
    struct range *range = &self->range;
    enum feed_state state = FEED_EVENT;
    bool ok = feed != NULL;
    self->feed = feed;
    while (ok && state != FEED_END && !range->ended && !(self->seeking && range->begun)) {
        struct event event = {0};
        ok = stop_check(err) && (feed->ready(feed) || flush(self, err)) &&
             feed->next(feed, &event, &state, err);
        if (ok && state == FEED_EVENT)
            ok = on_event(self, &event, err);
        else if (ok)
            ok = state == FEED_END ? range_check_begun(range, err) : on_idle(self, &event, err);
    }
    if (!ok && error_is_passing(err)) /* A signal breaks off a read as a lost connection does. */
        stop_check(err);
    if (feed)
        feed->close(feed);
    return ok;
}

/*
 * A server takes any offset for the start of an event. Reading up to it from the top of its file
 * proves that it is one, and finds the table maps of the rows that may come first.
 */
static bool walk_to_offset(struct printer *self, struct conn *conn, struct start *start,
                           struct error *err)
{
    const struct log_pos *wanted = &self->range.from.place.at;
    struct dump_options options = {.by_file = true, .to_the_end = true, .annotations = true};
    char *top = mem_printf("%s:%d", wanted->file, EVENT_FIRST_OFFSET);
    self->seeking = true;
    bool ok = start_find(conn, NULL, top, start, err) &&
              read_feed(self, feed_open_server(conn->endpoint, &start->place, options, err), err);
    self->seeking = false;
    self->range.ended &= wanted->offset != EVENT_FIRST_OFFSET;
    start->place.at = *wanted;
    free(top);
    return ok;
}

static bool find_start(struct printer *self, struct conn *conn, struct start *start,
                       struct error *err)
{
    struct range *range = &self->range;
    if (range->until.place.has_gtids && !conn->has_gtids)
        return error_set(err, ERROR_USAGE, "--until gtid: needs a source with gtid_mode=ON");
    if (range->from.place.at.file[0] ? !walk_to_offset(self, conn, start, err)
                                     : !start_find(conn, NULL, self->request->from, start, err))
        return false;
    start->by_file |= start->place.at.file[0] != '\0';
    range->begun = true;
    gtid_set_merge(&range->passed, &start->place.gtids);
    return range->until.kind != BOUND_NOW || log_find_end(conn, &range->until.place, err);
}

static bool read_server(struct printer *self, struct error *err)
{
    const struct capture_request *request = self->request;
    struct conn *conn = conn_open(request->source, 0, err);
    struct start start = {0};
    bool ok = conn && find_start(self, conn, &start, err);
    conn_close(conn);
    const struct bound *until = &self->range.until;
    self->ends_with_log = until->kind == BOUND_NOW ||
                          (until->kind == BOUND_TIME && until->time_us <= clock_wall_us());
    struct dump_options options = {.by_file = start.by_file,
                                   .to_the_end = self->ends_with_log,
                                   .annotations = true,
                                   .reader_id = request->reader_id};
    ok = ok && read_feed(self, feed_open_server(request->source, &start.place, options, err), err);
    place_free(&start.place);
    return ok;
}

static bool read_files(struct printer *self, struct error *err)
{
    const struct endpoint *source = self->request->source;
    if (self->range.from.kind == BOUND_NOW)
        return error_set(err, ERROR_USAGE, "--from now has no meaning for files");
    self->range.begun = self->range.from.kind < BOUND_PLACE;
    return read_feed(
        self, feed_open_files(source->paths, source->path_count, self->request->follow), err);
}

bool events_print(const struct capture_request *request, const struct events_output *output,
                  struct error *err)
{
    struct printer self = {
        request, output,
        .fields = {.json = output->json, .bigint_strings = output->bigint_strings}};
    bool ok = bound_parse(&self.range.from, request->from, err) &&
              bound_parse(&self.range.until, request->until, err);
    if (ok && self.range.until.kind == BOUND_EARLIEST)
        ok = error_set(err, ERROR_USAGE, "--until earliest would print nothing");
    ok = ok && (request->source->path_count ? read_files(&self, err) : read_server(&self, err));
    ok = flush(&self, ok ? err : &(struct error){0}) && ok;
    range_free(&self.range);
    shown_tables_free(&self.tables);
    unpacker_free(&self.payloads);
    unpacker_free(&self.packed_events);
    buf_free(&self.fields.out);
    return ok;
}
