#include "engine/store/driver.h"

#include "engine/store/seek.h"
#include "engine/store/source.h"

struct conn {
    const struct endpoint *endpoint;
    struct store_survey survey;
    struct server_profile profile;
};

bool store_driver_survey(const char *dir, struct store_survey *survey, struct error *err)
{
    if (!store_survey(dir, NULL, survey, err))
        return false;
    if (survey->last)
        return true;
    error_format(err, ERROR_CONFIG, "there is no store in %s", dir);
    return error_hint(err, "dbweir sync SOURCE store:DIR makes one");
}

static bool refresh(struct conn *conn, struct error *err)
{
    arena_free(&conn->survey.arena);
    if (!store_driver_survey(conn->endpoint->store, &conn->survey, err))
        return false;
    const struct store_label *label = &conn->survey.label;
    conn->profile = (struct server_profile){"change store", label->identity ? label->identity : "",
                                            label->folds_names};
    return true;
}

static void close_conn(void *handle)
{
    struct conn *conn = handle;
    if (conn)
        arena_free(&conn->survey.arena);
    free(conn);
}

static void *open_conn(const struct endpoint *endpoint, struct error *err)
{
    struct conn *conn = mem_alloc(1, sizeof *conn);
    conn->endpoint = endpoint;
    if (refresh(conn, err))
        return conn;
    close_conn(conn);
    return NULL;
}

static void *open_log(const struct capture_request *request, struct error *err)
{
    const struct endpoint *source = request->source;
    return store_source_open(source->store, source->driver->capture, request,
                             (struct store_tide){0}, err);
}

static char *log_end(void *handle, struct error *err)
{
    struct conn *conn = handle;
    return refresh(conn, err) ? mem_strdup(conn->survey.last) : NULL;
}

static bool check_place(struct conn *conn, const char *checkpoint, const char *from,
                        struct error *err)
{
    struct store_place place = {conn->endpoint->driver->capture, mem_strdup(checkpoint), true};
    bool ok = (checkpoint || seek_read_place(&place, from, &conn->survey, err)) &&
              seek_check(conn->endpoint->store, &conn->survey, &place, err);
    free(place.mark);
    return ok;
}

static bool can_resume(void *conn, const char *checkpoint, struct error *err)
{
    return check_place(conn, checkpoint, NULL, err);
}

static bool refuse_events(const struct capture_request *request, const struct events_output *output,
                          struct error *err)
{
    (void)output;
    error_format(err, ERROR_USAGE, "%s holds changes, and not the source's own events",
                 request->source->display);
    return error_hint(err, "tail --markers prints all that it has");
}

static const struct server_profile *profile(void *conn)
{
    return &((struct conn *)conn)->profile;
}

static bool inventory(void *handle, const struct selection *selection, struct inventory *out,
                      struct error *err)
{
    const struct conn *conn = handle;
    if (!store_read_catalog(conn->endpoint->store, &conn->survey, &out->catalog, err))
        return false;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&out->catalog, &at));) {
        if (selection_has_table(selection, table->db, table->name))
            *ARRAY_PUSH(out->tables, out->table_count) =
                (struct table_info){table, .transactional = true};
    }
    return true;
}

/* There are no rows to copy, as the inventory's zeros already say. */
static bool sizes(void *conn, struct inventory *tables, struct error *err)
{
    (void)conn;
    (void)tables;
    (void)err;
    return true;
}

static bool check_source(void *handle, const struct check_request *request, struct findings *out,
                         struct error *err)
{
    const struct conn *conn = handle;
    if (check_place(handle, request->checkpoint, request->from ? request->from : "earliest", err)) {
        findings_add(out, "start-position", FINDING_OK, "source", "the store holds changes of %s",
                     conn->survey.label.source);
    } else {
        findings_add(out, "start-position", FINDING_ERROR, "source", "%s", err->message);
        findings_fix(out, "%s", err->hint);
    }
    return true;
}

static const struct describe_ops describe = {
    .profile = profile,
    .inventory = inventory,
    .sizes = sizes,
    .check_source = check_source,
};

void store_driver_attach(struct endpoint *endpoint, const struct driver *origin)
{
    const struct capture_ops capture = {
        .open = open_log,
        .read = store_source_read,
        .confirm = store_source_confirm,
        .close = store_source_close,
        .log_end = log_end,
        .can_resume = can_resume,
        .events = refuse_events,
        .contains = origin->capture->contains,
        .put_pos = origin->capture->put_pos,
        .read_place = origin->capture->read_place,
        .has_txn = origin->capture->has_txn,
        .advance = origin->capture->advance,
    };
    const struct driver driver = {
        .name = origin->name,
        .connect = open_conn,
        .disconnect = close_conn,
        .capture = arena_copy(&endpoint->arena, &capture, sizeof capture),
        .describe = &describe,
        .dialect = origin->dialect,
    };
    endpoint->driver = arena_copy(&endpoint->arena, &driver, sizeof driver);
}
