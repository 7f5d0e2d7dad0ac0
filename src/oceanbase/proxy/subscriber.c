#include "oceanbase/proxy/subscriber.h"

#include "base/clock.h"
#include "base/escape.h"
#include "base/log.h"
#include "base/number.h"

#include <inttypes.h>
#include <openssl/sha.h>
#include <stdio.h>
#include <unistd.h>

enum {
    WAIT_MS = 200,
    USUAL_TIMEOUT_S = 60,
    LONGEST_TIMEOUT_S = 86400,
    SHOWN_BYTES = 500,
};

bool subscription_takes_property(const char *key)
{
    return strcmp(key, "read-timeout") == 0 || strcmp(key, "rootserver-list") == 0 ||
           strcmp(key, "cluster-url") == 0;
}

bool subscription_settle(struct subscription *subscription, struct error *err)
{
    const char *text = endpoint_property(subscription->source, "read-timeout");
    uint64_t seconds = USUAL_TIMEOUT_S;
    if (text && (!number_parse_u64(text, strlen(text), &seconds) || !seconds ||
                 seconds > LONGEST_TIMEOUT_S))
        return error_set(err, ERROR_USAGE,
                         "read-timeout=%s is not a number of seconds from 1 to %d", text,
                         LONGEST_TIMEOUT_S);
    subscription->timeout_ms = (int)seconds * 1000;
    return true;
}

/* There is no quoting, so a space would begin another setting. */
static bool put_setting(struct buf *out, const char *key, const char *value, struct error *err)
{
    buf_printf(out, "%s=%s ", key, value);
    return !strpbrk(value, " \t\r\n") ||
           error_set(err, ERROR_USAGE, "a LogProxy cannot be given a %s with a space in it", key);
}

/* A name that a pattern cannot spell is asked for with a star, and picked out here. */
static const char *widen(const char *pattern)
{
    return pattern && !strpbrk(pattern, ". |\t\r\n") ? pattern : "*";
}

static bool put_configuration(struct buf *out, const struct subscription *subscription,
                              int64_t start_us, struct error *err)
{
    const struct endpoint *source = subscription->source;
    const char *password = source->password ? source->password : "";
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *)password, strlen(password), digest);
    buf_str(out, "cluster_password=");
    buf_end(out,
            escape_hex(buf_reserve(out, 2 * sizeof digest + ESCAPE_SLACK), digest, sizeof digest));
    buf_printf(out,
               " tb_white_list=%s.%s.%s tb_black_list=| first_start_timestamp=%" PRId64
               " first_start_timestamp_us=%" PRId64
               " timezone=+00:00 working_mode=storage output_heartbeat_interval_msec=200"
               " enable_convert_timestamp_to_unix_timestamp=1 enable_output_by_table_def=1"
               " enable_output_invisible_column=1 ",
               widen(subscription->tenant), widen(subscription->db), widen(subscription->table),
               start_us / US_PER_SECOND, start_us);
    const char *url = endpoint_property(source, "cluster-url"),
               *servers = endpoint_property(source, "rootserver-list");
    return put_setting(out, "cluster_user", subscription->user, err) &&
           (url ? put_setting(out, "cluster_url", url, err)
                : put_setting(out, "rootserver_list",
                              servers ? servers : subscription->root_servers, err));
}

/* A bad login and a start that is too early have the same code, and differ only in their text. */
static bool explain(const struct wire_frame *frame, struct error *err)
{
    struct buf text = {0};
    log_put_printable(&text, (const char *)frame->message.at,
                      size_min(cursor_left(&frame->message), SHOWN_BYTES));
    char *secret = strstr(buf_text(&text), "password=");
    if (secret) /* It has sent our configuration back. */
        *secret = '\0';
    bool is_early = strcasestr(text.data, "timestamp") || strcasestr(text.data, "start time") ||
                    strcasestr(text.data, "clog") || strcasestr(text.data, "retained");
    bool is_final = frame->code == WIRE_NOT_AUTHORIZED;
    error_format(err,
                 !is_final  ? ERROR_TRANSIENT
                 : is_early ? ERROR_PURGED
                            : ERROR_CONFIG,
                 "it answered with error %d: %s", frame->code, text.data);
    buf_free(&text);
    if (is_final && is_early)
        error_advise(err, "those changes cannot be read any more; start later, or copy again");
    else if (is_final && !strstr(err->message, "cannot be served"))
        error_advise(err, "check the user, the password, the tenant and rootserver-list");
    return false;
}

/* Gives a frame of no size if none has come. */
static bool read_frame(struct subscriber *client, bool waits, struct wire_frame *frame,
                       struct error *err)
{
    struct buf *frames = &client->frames;
    for (int64_t start_ms = 0;;) {
        struct cursor bytes =
            cursor_over(buf_text(frames) + client->frames_at, frames->len - client->frames_at);
        if (!wire_read_frame(bytes, frame, err))
            return false;
        client->frames_at += frame->size;
        if (frame->size)
            return frame->type != WIRE_ERROR || explain(frame, err);
        if (client->frames_at)
            memmove(frames->data, bytes.at, cursor_left(&bytes));
        client->frames_at = 0;
        size_t had = frames->len = cursor_left(&bytes);
        int64_t now_ms = clock_steady_ms();
        start_ms = start_ms ? start_ms : now_ms;
        if (now_ms - start_ms >= WAIT_MS)
            return true;
        if (!channel_read(&client->channel, frames, waits ? WAIT_MS : 0, err))
            return false;
        client->silent_ms = frames->len > had ? 0 : client->silent_ms + clock_steady_ms() - now_ms;
        if (client->silent_ms >= client->timeout_ms)
            return error_set(err, ERROR_TRANSIENT,
                             "it has sent nothing for read-timeout=%d seconds",
                             client->timeout_ms / 1000);
        if (frames->len == had)
            return true;
    }
}

bool subscriber_open(struct subscriber *client, const struct subscription *subscription,
                     int64_t start_us, struct error *err)
{
    *client = (struct subscriber){{-1}, .timeout_ms = subscription->timeout_ms};
    snprintf(client->name, sizeof client->name, "the LogProxy at %s:%u", subscription->address.host,
             subscription->address.port);
    /* The server refuses an id while it is still clearing up after the last connection with it. */
    char id[64];
    snprintf(id, sizeof id, "dbweir_%d_%" PRId64, (int)getpid(), clock_wall_us());
    struct buf configuration = {0}, request = {0};
    bool ok = put_configuration(&configuration, subscription, start_us, err);
    wire_put_request(&request, id, buf_text(&configuration));
    ok = ok &&
         channel_connect(&client->channel, &subscription->address, subscription->source,
                         client->timeout_ms, err) &&
         channel_write(&client->channel, request.data, request.len, err);
    buf_free(&configuration);
    buf_free(&request);
    struct wire_frame frame = {0};
    while (ok && !frame.size)
        ok = stop_check(err) && read_frame(client, true, &frame, err);
    if (ok && (frame.type != WIRE_RESPONSE || frame.code))
        ok = error_set(err, ERROR_CONFIG, "it did not accept the handshake (type %u, code %d)",
                       frame.type, frame.code);
    client->extras = frame.extras;
    return ok || error_wrap(err, "%s", client->name);
}

bool subscriber_next(struct subscriber *client, bool waits, struct logmsg_record *record,
                     enum arrival *arrival, struct error *err)
{
    struct buf *records = &client->records;
    *arrival = ARRIVAL_NOTHING;
    if (client->records_at == records->len) {
        struct wire_frame frame;
        client->records_at = records->len = 0;
        if (!read_frame(client, waits, &frame, err) ||
            (frame.size && frame.type == WIRE_DATA && !wire_unpack(&frame, records, err)))
            return error_wrap(err, "%s", client->name);
        if (!records->len)
            return true;
    }
    if (!record_parse(records->data + client->records_at, records->len - client->records_at, record,
                      err))
        return error_wrap(err, "%s", client->name);
    client->records_at += record->size;
    *arrival = ARRIVAL_RECORD;
    return true;
}

void subscriber_close(struct subscriber *client)
{
    channel_close(&client->channel);
    buf_free(&client->frames);
    buf_free(&client->records);
}
