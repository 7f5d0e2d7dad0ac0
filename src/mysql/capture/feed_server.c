/*
 *     COM_BINLOG_DUMP       offset:4 flags:2 server_id:4 file
 *     COM_BINLOG_DUMP_GTID  flags:2 server_id:4 file_len:4 file offset:8 set_len:4 set
 *
 * Each packet of the answer is 00 and an event, or FE at the end. Every file opens with a made-up
 * rotation and a format description, even if the dump starts in its middle.
 */
#include "mysql/capture/feed.h"

#include "base/clock.h"
#include "mysql/server/conn.h"

#include <inttypes.h>
#include <libdeflate.h>
#include <mysqld_error.h>
#include <poll.h>
#include <sys/random.h>

enum {
    COMMAND_DUMP = 0x12,
    COMMAND_DUMP_GTID = 0x1e,
    FLAG_NO_WAIT = 1,
    FLAG_MARIADB_ANNOTATIONS = 2,
    HEARTBEAT_MS = 200, /* Also how long a request to stop may take. */
    SILENCE_LIMIT_S = 60,
    MARIADB_SAME_ID = 4052,
};

struct server_feed {
    struct feed base;
    struct conn *conn;
    char *start; /* For errors. */
    bool to_the_end;
};

bool feed_wrap(const struct log_pos *at, uint64_t offset, struct error *err)
{
    return error_wrap(err, "%s:%" PRIu64, at->file, offset);
}

bool feed_was_denied(const struct error *err)
{
    return err->code == ER_SPECIFIC_ACCESS_DENIED_ERROR || err->code == ER_ACCESS_DENIED_ERROR;
}

/* Most failures of a dump have one number, and differ only in their text. */
static bool explain(const struct server_feed *self, struct error *err)
{
    conn_report(self->conn, err);
    const char *text = err->message;
    if (feed_was_denied(err))
        return error_hint(err, "GRANT REPLICATION SLAVE ON *.* to this account");
    if (err->code == MARIADB_SAME_ID || strstr(text, "same server_uuid"))
        return error_hint(err, "another reader uses the same id: leave --server-id out");
    if (err->code != ER_MASTER_FATAL_ERROR_READING_BINLOG)
        return false;
    if (strstr(text, "Could not find first log") || strstr(text, "purged") ||
        strstr(text, "Could not find GTID state") || strstr(text, "could not find next log")) {
        error_format(err, ERROR_PURGED, "source %s has purged the log that comes after %s",
                     self->conn->endpoint->display, self->start);
        return error_hint(err, "those changes cannot be read any more; `migrate --recopy '*.*'` "
                               "copies the tables again, and tail can start --from earliest");
    }
    if (strstr(text, "shutting down") || strstr(text, "Failed on my_net_write") ||
        strstr(text, "Unknown error"))
        err->kind = ERROR_TRANSIENT;
    return error_wrap(err, "read the log from %s", self->start);
}

/* An event has only 32 bits of its offset, which never goes back within a file. */
static uint64_t widen(uint64_t last, uint32_t low_bits)
{
    uint64_t offset = (last & ~(uint64_t)UINT32_MAX) | low_bits;
    return offset + (1ULL << 31) < last ? offset + (1ULL << 32) : offset;
}

static bool track_position(struct feed *feed, struct event *event, struct error *err)
{
    struct log_pos *at = &feed->at;
    event->offset = at->offset;
    if (event->type == EVENT_ROTATE || event_is_heartbeat(event->type)) {
        struct cursor file;
        uint64_t offset;
        if (!event_read_place(event, &file, &offset, err))
            return false;
        bool same_file = cursor_left(&file) == strlen(at->file) &&
                         memcmp(file.at, at->file, cursor_left(&file)) == 0;
        if (event->type == EVENT_HEARTBEAT && same_file)
            offset = widen(at->offset, (uint32_t)offset);
        if (event->type != EVENT_ROTATE && !same_file)
            return true; /* A rotation will say so. */
        at->offset = offset;
        return log_pos_set_file(at, file.at, cursor_left(&file)) || event_malformed(event, err);
    }
    if (event->flags & EVENT_FLAG_ARTIFICIAL)
        return true;
    if (event->type == EVENT_FORMAT) {
        event->offset = EVENT_FIRST_OFFSET;
        at->offset += at->offset == EVENT_FIRST_OFFSET ? event->size : 0;
        return true;
    }
    /* MariaDB 11.4 gives no offset inside a transaction. */
    at->offset = event->log_pos ? widen(at->offset, event->log_pos) : at->offset + event->size;
    event->offset = at->offset - event->size;
    return true;
}

/* OceanBase's binlog service may give even the first rotation a checksum, which was not asked for.
 */
static bool parse_packet(struct feed *feed, const uint8_t *bytes, size_t len, struct event *event,
                         struct error *err)
{
    if (!event_parse(&feed->format, bytes, len, event, err))
        return false;
    if (event->type != EVENT_ROTATE || event->body.end != bytes + len ||
        cursor_left(&event->body) < 4)
        return true;
    struct cursor last = cursor_over(bytes + len - 4, 4);
    if (cursor_le(&last, 4) == libdeflate_crc32(0, bytes, len - 4))
        event->body.end -= 4;
    return true;
}

static bool server_next(struct feed *feed, struct event *event, enum feed_state *state,
                        struct error *err)
{
    struct server_feed *self = (struct server_feed *)feed;
    MYSQL *handle = self->conn->handle;
    unsigned long len = mysql_net_read_packet(handle);
    if (len == (unsigned long)packet_error || !len)
        return explain(self, err);
    const uint8_t *packet = handle->net.read_pos;
    if (packet[0] != 0) {
        *state = FEED_END;
        return self->to_the_end ||
               error_set(err, ERROR_TRANSIENT, "source %s stopped sending its log",
                         self->conn->endpoint->display);
    }
    if (!parse_packet(feed, packet + 1, len - 1, event, err) || !track_position(feed, event, err))
        return feed_wrap(&feed->at, feed->at.offset, err);
    *state = event_is_heartbeat(event->type) ? FEED_IDLE : FEED_EVENT;
    return true;
}

static bool server_ready(const struct feed *feed)
{
    const struct server_feed *self = (const struct server_feed *)feed;
    return poll(&(struct pollfd){.fd = self->conn->fd, .events = POLLIN}, 1, 0) > 0;
}

static void server_interrupt(struct feed *feed)
{
    conn_abort(((struct server_feed *)feed)->conn);
}

static void server_close(struct feed *feed)
{
    struct server_feed *self = (struct server_feed *)feed;
    conn_close(self->conn);
    free(self->start);
    free(self);
}

/* From the upper half, where people rarely number their servers. */
static uint32_t pick_reader_id(void)
{
    uint32_t id;
    if (getrandom(&id, sizeof id, 0) != sizeof id)
        id = (uint32_t)clock_wall_us();
    return id | 1U << 31;
}

static bool request_dump(struct conn *conn, const struct place *from, struct dump_options options,
                         struct error *err)
{
    /* Saying NONE shows that we know of checksums. Logged events keep theirs all the same. */
    if (!conn_run(
            conn, err,
            "SET @master_binlog_checksum='NONE', @source_binlog_checksum='NONE', "
            "@master_heartbeat_period=%u, @source_heartbeat_period=%u, @mariadb_slave_capability=4",
            HEARTBEAT_MS * 1000000U, HEARTBEAT_MS * 1000000U))
        return false;
    bool by_gtid = from->has_gtids && conn->has_gtids && !options.by_file;
    unsigned flags = (options.to_the_end ? FLAG_NO_WAIT : 0) |
                     (options.annotations && conn->mariadb ? FLAG_MARIADB_ANNOTATIONS : 0);
    uint32_t id = options.reader_id ? options.reader_id : pick_reader_id();
    struct buf body = {0}, set = {0};
    bool ok = true;
    if (by_gtid && !conn->mariadb) {
        gtid_set_pack(&set, &from->gtids);
        buf_le(&body, flags, 2);
        buf_le(&body, id, 4);
        buf_le(&body, 0, 4);
        buf_le(&body, EVENT_FIRST_OFFSET, 8);
        buf_le(&body, set.len, 4);
        buf_add(&body, set.data, set.len);
    } else {
        if (by_gtid) {
            gtid_set_put(&set, &from->gtids);
            ok = conn_run(conn, err, "SET @slave_connect_state=%q", buf_text(&set));
        } else if (from->at.offset > UINT32_MAX) {
            ok = error_set(err, ERROR_UNSUPPORTED,
                           "a server cannot send its log from an offset past 4 GiB");
        }
        buf_le(&body, by_gtid || !from->at.offset ? EVENT_FIRST_OFFSET : from->at.offset, 4);
        buf_le(&body, flags, 2);
        buf_le(&body, id, 4);
        buf_str(&body, by_gtid ? "" : from->at.file);
    }
    int command = by_gtid && !conn->mariadb ? COMMAND_DUMP_GTID : COMMAND_DUMP;
    ok = ok && (conn->handle->methods->db_command(conn->handle, command, body.data, body.len, 1,
                                                  NULL) == 0 ||
                conn_fail(conn, err));
    buf_free(&body);
    buf_free(&set);
    return ok;
}

struct feed *feed_open_server(const struct endpoint *endpoint, const struct place *from,
                              struct dump_options options, struct error *err)
{
    struct conn *conn = conn_open(endpoint, SILENCE_LIMIT_S, err);
    if (!conn || !request_dump(conn, from, options, err)) {
        conn_close(conn);
        return NULL;
    }
    struct server_feed *self = mem_alloc(1, sizeof *self);
    struct buf start = {0};
    place_put_pos(&start, from);
    *self = (struct server_feed){{server_next, server_ready, server_close, server_interrupt,
                                  .counts_gtids = conn->has_gtids},
                                 conn,
                                 buf_take(&start),
                                 options.to_the_end};
    memcpy(self->base.server, conn->log_owner, sizeof self->base.server);
    return &self->base;
}

bool feed_probe(const struct endpoint *endpoint, const struct place *from, bool by_file,
                struct error *err)
{
    struct dump_options options = {.by_file = by_file, .to_the_end = true};
    struct feed *feed = feed_open_server(endpoint, from, options, err);
    if (!feed)
        return false;
    struct event event = {0};
    enum feed_state state = FEED_EVENT;
    bool ok = true;
    while (ok && state != FEED_END && event.type != EVENT_FORMAT)
        ok = feed->next(feed, &event, &state, err);
    feed->close(feed);
    return ok;
}
