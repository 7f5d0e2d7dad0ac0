#include "oceanbase/source.h"

#include "mysql/check/check.h"
#include "mysql/server/describe.h"
#include "mysql/server/flashback.h"
#include "oceanbase/proxy/live.h"
#include "oceanbase/records/events.h"

#include <inttypes.h>

enum {
    USUAL_RPC_PORT = 2882,
    MOST_TRIES = 5,
};

bool source_takes_property(const char *key)
{
    return strcmp(key, "logproxy") == 0 || subscription_takes_property(key);
}

static bool refuse_changes(const struct endpoint *source, struct error *err)
{
    error_format(err, ERROR_USAGE, "the changes of %s can be read only through a LogProxy",
                 source->display);
    return error_hint(err, "add logproxy=HOST:PORT to the URL, or read its binlog service as "
                           "mysql://; `copy` needs neither");
}

/* The cluster knows its own root servers, though not every account may ask. */
static const char *find_root_servers(struct conn *conn, struct arena *arena)
{
    enum {
        VALUE = 6
    };
    const struct endpoint *endpoint = conn->endpoint;
    struct result shown = {0};
    conn_select(conn, &shown, &(struct error){0}, "SHOW PARAMETERS LIKE 'rootservice_list'");
    const char *list = result_text(&shown, 0, VALUE);
    list = strchr(list, ':') && !strchr(list, ' ')
               ? arena_strdup(arena, list)
               : arena_printf(arena, "%s:%d:%u", endpoint->host ? endpoint->host : "127.0.0.1",
                              USUAL_RPC_PORT, endpoint->port);
    result_free(&shown);
    return list;
}

/* Its arena is in use only after a success. */
static bool describe_subscription(struct subscription *out, const struct endpoint *source,
                                  struct conn *conn, struct error *err)
{
    const char *address = endpoint_property(source, "logproxy");
    *out = (struct subscription){.source = source};
    if (!address)
        return refuse_changes(source, err);
    if (!channel_parse_address(address, WIRE_USUAL_PORT, &out->address))
        return error_set(err, ERROR_USAGE, "logproxy=%s is not HOST:PORT", address);
    if (!subscription_settle(out, err))
        return false;
    const char *user = conn->endpoint->user ? conn->endpoint->user : "root",
               *at = strchr(user, '@');
    out->user = arena_strdup(&out->arena, user);
    out->tenant = at ? arena_copy(&out->arena, at + 1, strcspn(at + 1, "#")) : "sys";
    out->assumes_tenant = !at;
    out->db = source->db && !strpbrk(source->db, "*?[\\") ? source->db : NULL;
    out->root_servers = find_root_servers(conn, &out->arena);
    return true;
}

static bool is_unchanged(const struct table *then, const struct table *now)
{
    if (!then)
        return false;
    struct table *renumbered = table_clone(now);
    struct buf packed[2] = {0};
    renumbered->id = then->id;
    table_pack(then, &packed[0]);
    table_pack(renumbered, &packed[1]);
    bool same = packed[0].len == packed[1].len &&
                memcmp(packed[0].data, packed[1].data, packed[0].len) == 0;
    table_unref(renumbered);
    buf_free(&packed[0]);
    buf_free(&packed[1]);
    return same;
}

/* Takes a time, and the definitions that were the same before and after it. */
static bool describe_now(struct conn *conn, const struct selection *selection,
                         struct inventory *start, int64_t *now_us, struct error *err)
{
    bool ok = describe_inventory(conn, selection, start, err);
    for (int tries = 0; ok && tries < MOST_TRIES; tries++) {
        struct inventory after = {0};
        ok = flashback_now(conn, now_us, err) && describe_inventory(conn, selection, &after, err);
        bool same = ok && after.table_count == start->table_count;
        for (size_t i = 0; same && i < after.table_count; i++) {
            const struct table *table = after.tables[i].table;
            same = is_unchanged(catalog_find(&start->catalog, table->db, table->name), table);
        }
        inventory_free(start);
        *start = after;
        if (same)
            return true;
    }
    return ok && error_set(err, ERROR_TRANSIENT, "tables keep changing while the schema is read");
}

/* With `start`, a log that begins now also gives the definitions that hold there. */
static struct record_log *open_log(const struct capture_request *request, struct inventory *start,
                                   struct error *err)
{
    const struct endpoint *source = request->source;
    struct conn *conn = source->driver->connect(source, err);
    struct subscription subscription;
    int64_t now_us = 0;
    bool ok = conn &&
              (start && live_starts_now(request)
                   ? describe_now(conn, request->selection, start, &now_us, err)
                   : flashback_now(conn, &now_us, err)) &&
              describe_subscription(&subscription, source, conn, err);
    source->driver->disconnect(conn);
    return ok ? live_subscribe(&subscription, request, now_us, err) : NULL;
}

static void *open_capture(const struct capture_request *request, struct error *err)
{
    struct inventory start = {0};
    struct record_log *log = open_log(request, &start, err);
    void *follower = log ? follower_open(log, request, &start.catalog, err) : NULL;
    inventory_free(&start);
    return follower;
}

static bool print_events(const struct capture_request *request, const struct events_output *output,
                         struct error *err)
{
    struct record_log *log = open_log(request, NULL, err);
    return log && record_events_print(log, output, err);
}

static char *present(void *conn, struct error *err)
{
    int64_t now_us;
    return flashback_now(conn, &now_us, err) ? mem_printf("ob:%" PRId64, now_us) : NULL;
}

const struct capture_ops source_capture = {
    .open = open_capture,

    .log_end = present,
    .events = print_events,
    LIVE_CAPTURE_OPS,
};

/*
 * A copy looks in the log for DDL that came after it read the definitions, and selects no rows.
 * Where there is no log, reading them again answers that. The handle is the request.
 */
static void *open_no_log(const struct capture_request *request, struct error *err)
{
    const struct endpoint *source = request->source;
    struct selection all = *request->selection;
    if (!all.only || all.only->count) {
        refuse_changes(source, err);
        if (all.only)
            error_advise(err, "so a copy cannot carry on; --recopy '*.*' begins it again");
        return NULL;
    }
    all.only = NULL;
    struct inventory today = {0};
    struct conn *conn = source->driver->connect(source, err);
    bool ok = conn && describe_inventory(conn, &all, &today, err);
    for (size_t i = 0; ok && i < today.table_count; i++) {
        const struct table *now = today.tables[i].table;
        ok = is_unchanged(catalog_find(request->catalog, now->db, now->name), now) ||
             error_set(err, ERROR_RETRY, "%s.%s changed while the schema was being read", now->db,
                       now->name);
    }
    inventory_free(&today);
    source->driver->disconnect(conn);
    return ok ? (void *)request : NULL;
}

static bool read_no_log(void *request, struct batch *out, struct error *err)
{
    (void)err;
    out->checkpoint =
        arena_strdup(&out->arena, ((const struct capture_request *)request)->until_checkpoint);
    out->last = true;
    return true;
}

static void close_no_log(void *request)
{
    (void)request;
}

static char *take_snapshot(void *conn, const struct table_info *tables, size_t count,
                           unsigned lock_timeout_s, struct error *err)
{
    (void)tables, (void)count, (void)lock_timeout_s;
    int64_t time_us;
    return flashback_pin(conn, &time_us, err) ? mem_printf("ob:%" PRId64, time_us) : NULL;
}

/* A job that only streams finds the same out when it subscribes, and has lost no work by then. */
static bool check_oceanbase(void *conn, const struct check_request *request, struct findings *out,
                            struct error *err)
{
    const struct endpoint *source = ((struct conn *)conn)->endpoint;
    int64_t now_us;
    if (!flashback_now(conn, &now_us, err) || !check_source_tables(conn, request, out, err))
        return false;
    if (!endpoint_property(source, "logproxy")) {
        refuse_changes(source, err);
        findings_add(out, "logproxy", request->streams ? FINDING_ERROR : FINDING_OK, "source", "%s",
                     request->streams ? err->message : "a copy needs no LogProxy");
        if (request->streams)
            findings_fix(out, "%s", err->hint);
        return true;
    }
    struct subscription subscription;
    bool ok = describe_subscription(&subscription, source, conn, err) &&
              live_check(&subscription, request, request->copies, out, err);
    arena_free(&subscription.arena);
    return ok;
}

bool source_choose_driver(struct endpoint *endpoint, struct error *err)
{
    (void)err;
    struct arena *arena = &endpoint->arena;
    if (strcmp(endpoint->role, "source") != 0)
        return true;
    struct driver *driver = arena_copy(arena, endpoint->driver, sizeof *driver);
    struct describe_ops *describe = arena_copy(arena, driver->describe, sizeof *describe);
    struct scan_ops *scan = arena_copy(arena, driver->scan, sizeof *scan);
    struct capture_ops *capture = arena_copy(arena, driver->capture, sizeof *capture);
    describe->check_source = check_oceanbase;
    scan->snapshot = take_snapshot;
    scan->visible = present;
    if (!endpoint_property(endpoint, "logproxy")) {
        scan->visible = NULL; /* Chunks that are read at different times need the log. */
        capture->open = open_no_log;
        capture->read = read_no_log;
        capture->close = close_no_log;
        capture->interrupt = NULL;
    }
    driver->describe = describe;
    driver->scan = scan;
    driver->capture = capture;
    endpoint->driver = driver;
    return true;
}
