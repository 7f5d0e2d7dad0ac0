#include "oracle/driver.h"

#include "oracle/capture/capture.h"
#include "oracle/server/dictionary.h"
#include "oracle/server/scan.h"

static void *open_conn(const struct endpoint *endpoint, struct error *err)
{
    if (strcmp(endpoint->role, "source") == 0)
        return oracle_open(endpoint, ORACLE_FOR_TABLES, err);
    error_format(err, ERROR_USAGE, "oracle:// can only be a source");
    return NULL;
}

static void close_conn(void *conn)
{
    oracle_close(conn);
}

const struct driver driver_for_oracle = {
    .name = "oracle",
    .connect = open_conn,
    .disconnect = close_conn,
    .path_property = "service",
    .takes_property = oracle_takes_property,
    .capture = &oracle_captures,
    .describe = &oracle_describes,
    .scan = &oracle_scans,
    .schema = &oracle_schemas,
};
