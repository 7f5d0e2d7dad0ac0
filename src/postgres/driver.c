#include "postgres/driver.h"

#include "postgres/ddl/convert.h"
#include "postgres/ddl/script.h"
#include "postgres/dialect/statements.h"
#include "postgres/server/fence.h"
#include "postgres/server/link.h"
#include "postgres/server/precheck.h"
#include "postgres/server/reads.h"
#include "postgres/server/tables.h"
#include "postgres/server/writes.h"

static void *open_link(const struct endpoint *endpoint, struct error *err)
{
    return link_open(endpoint, err);
}

static void close_link(void *link)
{
    link_close(link);
}

static const struct server_profile *profile(void *link)
{
    return &((struct link *)link)->profile;
}

static const struct describe_ops describe = {
    .profile = profile,
    .inventory = tables_inventory,
    .table = tables_read_one,
    .counter = tables_read_counter,
    .check_target = precheck_target,
};

const struct driver driver_for_postgres = {
    .name = "postgres",
    .connect = open_link,
    .disconnect = close_link,
    .has_schemas = true,
    .describe = &describe,
    .scan = &reads_from_postgres,
    .dialect = &statements_for_postgres,
    .session = &writes_to_postgres,
    .fence = &fence_by_triggers,
    .convert = &convert_to_postgres,
    .schema = &schema_of_postgres,
};
