#include "oceanbase/proxy/driver.h"

#include "base/clock.h"
#include "mysql/driver.h"
#include "oceanbase/proxy/live.h"
#include "oceanbase/records/events.h"

#include <inttypes.h>
#include <stdio.h>

/* A subscription starts a log reader on the server, so none is made until the log is wanted. */
struct proxy_conn {
    struct subscription subscription;
    struct server_profile profile;
};

/* The path is tenant.db.table, and a part that is left out is a star. */
static bool read_path(struct endpoint *endpoint, struct error *err)
{
    const char *parts[] = {"*", "*", "*"}, *at = endpoint->db ? endpoint->db : "";
    for (size_t i = 0; i < COUNT_OF(parts) && *at; i++) {
        size_t len = strcspn(at, ".");
        parts[i] = len ? arena_copy(&endpoint->arena, at, len) : "*";
        at += len + (at[len] && i + 1 < COUNT_OF(parts));
    }
    if (*at || (endpoint->db && strpbrk(endpoint->db, "|`,[?\\")) || !endpoint->host) {
        error_format(err, ERROR_USAGE, "it is not logproxy://user@host:port/tenant.db.table");
        return error_hint(err, "each part of the path may have *; --tables picks several tables");
    }
    endpoint->tenant = parts[0];
    endpoint->db = strchr(parts[1], '*') ? NULL : parts[1];
    endpoint_add_property(endpoint, "db", parts[1]);
    endpoint_add_property(endpoint, "table", parts[2]);
    if (strcmp(parts[2], "*") != 0 || (!endpoint->db && strcmp(parts[1], "*") != 0))
        endpoint->tables = arena_printf(&endpoint->arena, "%s.%s", parts[1], parts[2]);
    return true;
}

static bool describe_subscription(struct subscription *out, const struct endpoint *source,
                                  struct error *err)
{
    *out = (struct subscription){.source = source,
                                 .address.port = source->port ? source->port : WIRE_USUAL_PORT,
                                 .user = source->user ? source->user : "root",
                                 .tenant = source->tenant,
                                 .db = endpoint_property(source, "db"),
                                 .table = endpoint_property(source, "table"),
                                 .root_servers = "127.0.0.1:2882:2881"};
    if (!subscription_settle(out, err))
        return false;
    snprintf(out->address.host, sizeof out->address.host, "%s", source->host);
    if (!strpbrk(out->user, "@:") && !strchr(source->tenant, '*'))
        out->user = arena_printf(&out->arena, "%s@%s", out->user, source->tenant);
    return true;
}

static void close_conn(void *handle)
{
    struct proxy_conn *conn = handle;
    if (conn)
        arena_free(&conn->subscription.arena);
    free(conn);
}

static void *open_conn(const struct endpoint *endpoint, struct error *err)
{
    struct proxy_conn *conn = mem_alloc(1, sizeof *conn);
    struct subscription *own = &conn->subscription;
    if ((strcmp(endpoint->role, "source") != 0 &&
         !error_set(err, ERROR_USAGE, "logproxy:// can be a source, but not a target")) ||
        !describe_subscription(own, endpoint, err)) {
        close_conn(conn);
        return NULL;
    }
    conn->profile = (struct server_profile){
        "LogProxy",
        arena_printf(&own->arena, "logproxy %s:%u", own->address.host, own->address.port),
        .logs_cascades = true, .dialect = "oceanbase"};
    return conn;
}

static struct record_log *open_log(const struct capture_request *request, struct error *err)
{
    struct subscription subscription;
    return describe_subscription(&subscription, request->source, err)
               ? live_subscribe(&subscription, request, 0, err)
               : NULL;
}

static void *open_capture(const struct capture_request *request, struct error *err)
{
    struct record_log *log = open_log(request, err);
    return log ? follower_open(log, request, NULL, err) : NULL;
}

static bool print_events(const struct capture_request *request, const struct events_output *output,
                         struct error *err)
{
    struct record_log *log = open_log(request, err);
    return log && record_events_print(log, output, err);
}

/* The protocol cannot ask where the log ends, so this machine's clock has to say. */
static char *log_end(void *conn, struct error *err)
{
    (void)conn;
    (void)err;
    return mem_printf("ob:%" PRId64 "$", clock_wall_us());
}

static const struct server_profile *profile(void *conn)
{
    return &((struct proxy_conn *)conn)->profile;
}

/* Tables become known by their records. */
static bool inventory(void *conn, const struct selection *selection, struct inventory *out,
                      struct error *err)
{
    (void)conn, (void)selection, (void)out, (void)err;
    return true;
}

static bool sizes(void *conn, struct inventory *tables, struct error *err)
{
    return inventory(conn, NULL, tables, err);
}

/* Only `check` supposes a copy here. A job finds out the same when it subscribes. */
static bool check_source(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err)
{
    return live_check(&((struct proxy_conn *)conn)->subscription, request, request->copies, out,
                      err);
}

static const struct capture_ops capture = {
    .open = open_capture,

    .log_end = log_end,
    .events = print_events,
    LIVE_CAPTURE_OPS,
};

static const struct describe_ops describe = {
    .profile = profile,
    .inventory = inventory,
    .sizes = sizes,

    .check_source = check_source,
};

const struct driver driver_for_logproxy = {
    .name = "logproxy",
    .connect = open_conn,
    .disconnect = close_conn,
    .takes_property = subscription_takes_property,
    .read_path = read_path,
    .capture = &capture,
    .describe = &describe,
    .dialect = &driver_speaks_mysql,
};
