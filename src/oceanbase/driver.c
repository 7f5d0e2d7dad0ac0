#include "oceanbase/driver.h"

#include "mysql/driver.h"
#include "mysql/fence/fence.h"
#include "mysql/scan/scan.h"
#include "mysql/schema/convert.h"
#include "mysql/server/conn.h"
#include "mysql/server/session.h"
#include "oceanbase/source.h"

enum {
    USUAL_PORT = 2881
};

/* The login is user@tenant, and through a proxy user@tenant#cluster. */
static struct endpoint *with_tenant(const struct endpoint *given)
{
    struct endpoint *own = mem_alloc(1, sizeof *own);
    *own = *given;
    own->arena = (struct arena){0};
    own->port = given->port ? given->port : USUAL_PORT;
    if (given->tenant || given->cluster)
        own->user = arena_printf(&own->arena, "%s%s%s%s%s", given->user ? given->user : "root",
                                 given->tenant ? "@" : "", given->tenant ? given->tenant : "",
                                 given->cluster ? "#" : "", given->cluster ? given->cluster : "");
    return own;
}

static void free_endpoint(const struct endpoint *endpoint)
{
    struct endpoint *own = (struct endpoint *)endpoint;
    arena_free(&own->arena);
    free(own);
}

static bool refuse_oracle_mode(const struct endpoint *endpoint, struct error *err)
{
    error_format(err, ERROR_UNSUPPORTED, "%s %s: the tenant%s%s is in Oracle mode", endpoint->role,
                 endpoint->display, endpoint->tenant ? " " : "",
                 endpoint->tenant ? endpoint->tenant : "");
    return error_hint(err, "name a tenant that was created with ob_compatibility_mode = 'mysql'");
}

static bool is_usable(struct conn *conn, struct error *err)
{
    struct result mode = {0};
    bool ok = conn_select(conn, &mode, err, "SHOW VARIABLES LIKE 'ob_compatibility_mode'");
    if (ok && strcasestr(result_text(&mode, 0, 1), "ORACLE"))
        ok = refuse_oracle_mode(conn->endpoint, err);
    result_free(&mode);
    if (!ok || conn->platform.flavour == FLAVOUR_OCEANBASE)
        return ok;
    error_format(err, ERROR_CONFIG, "%s %s is %s, not OceanBase", conn->endpoint->role,
                 conn->endpoint->display, conn->product);
    return error_hint(err, "write its address with mysql://");
}

static void close_conn(void *conn)
{
    const struct endpoint *endpoint = conn ? ((struct conn *)conn)->endpoint : NULL;
    conn_close(conn);
    if (endpoint)
        free_endpoint(endpoint);
}

static void *open_conn(const struct endpoint *endpoint, struct error *err)
{

    const struct endpoint *own = with_tenant(endpoint);
    struct conn *conn = conn_open(own, 0, err);
    if (conn && is_usable(conn, err))
        return conn;
    /* Such a tenant turns MySQL's clients away, or answers them in Oracle's words. */
    if (!conn && (strstr(err->message, "Oracle tenant") || strstr(err->message, "ORA-")))
        refuse_oracle_mode(endpoint, err);
    conn_close(conn);
    free_endpoint(own);
    return NULL;
}

const struct driver driver_for_oceanbase = {
    .name = "oceanbase",
    .connect = open_conn,
    .disconnect = close_conn,
    .takes_property = source_takes_property,
    .read_path = source_choose_driver,
    .capture = &source_capture,
    .describe = &driver_describes_mysql,
    .scan = &scan_tables,
    .dialect = &driver_speaks_mysql,
    .schema = &schema_of_mysql,
    .session = &session_writes,
    .fence = &fence_by_read_only,
};
