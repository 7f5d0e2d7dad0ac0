#include "mysql/driver.h"

#include "mysql/capture/capture.h"
#include "mysql/check/check.h"
#include "mysql/dialect/client.h"
#include "mysql/dialect/dml.h"
#include "mysql/dialect/quote.h"
#include "mysql/dialect/rewrite.h"
#include "mysql/dialect/weight.h"
#include "mysql/fence/fence.h"
#include "mysql/foreign/restate.h"
#include "mysql/scan/scan.h"
#include "mysql/schema/convert.h"
#include "mysql/schema/define.h"
#include "mysql/server/describe.h"
#include "mysql/server/session.h"

static void *open_conn(const struct endpoint *endpoint, struct error *err)
{
    return conn_open(endpoint, 0, err);
}

static void close_conn(void *conn)
{
    conn_close(conn);
}

static const struct server_profile *profile(void *conn)
{
    return &((struct conn *)conn)->profile;
}

static void put_text(struct buf *out, const char *text, size_t len)
{
    quote_bytes(out, text, len);
}

const struct describe_ops driver_describes_mysql = {
    .profile = profile,
    .inventory = describe_inventory,
    .sizes = describe_sizes,
    .table = describe_table,
    .counter = describe_counter,
    .side_effects = describe_side_effects,
    .check_source = check_source,
    .check_target = check_target,
};

const struct dialect_ops driver_speaks_mysql = {
    .put_name = quote_name,
    .put_text = put_text,
    .put_bytes = quote_bytes,
    .put_bulk = dml_put_bulk,
    .put_change = client_put_change,
    .put_collation_key = weight_put,
    .put_foreign_keys = dml_put_foreign_keys,
    .row_settings = conn_settings,
    .put_ddl = rewrite_put_ddl,
    .table_to_be = foreign_table_to_be,
    .put_script_ddl = client_put_ddl,
    .restate = define_restate,
    .put_database = rewrite_put_database,
    .put_renames = rewrite_put_renames,
    .begin_snapshot = "SET TRANSACTION ISOLATION LEVEL REPEATABLE READ; START TRANSACTION WITH "
                      "CONSISTENT SNAPSHOT",
    .drop_database = "DROP DATABASE IF EXISTS ",
    .text_type = "LONGBLOB",
    .key_type = "VARBINARY(256)",
    .blob_type = "LONGBLOB",
    .table_options = " ENGINE=InnoDB ROW_FORMAT=DYNAMIC",
};

const struct driver driver_for_mysql = {
    .name = "mysql",
    .connect = open_conn,
    .disconnect = close_conn,
    .capture = &capture_binlog,
    .describe = &driver_describes_mysql,
    .scan = &scan_tables,
    .dialect = &driver_speaks_mysql,
    .schema = &schema_of_mysql,
    .session = &session_writes,
    .fence = &fence_by_read_only,
};
