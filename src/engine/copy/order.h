/* The order in which tables are copied. Free of I/O. */
#pragma once

#include "driver/driver.h"

struct copy_item {
    const struct table_info *info;
    char *read_at;
    /* Tables that cascades tie together count as copied only when the last of them is. */
    bool ends_group;
    bool ends_table; /* No later one goes to the same table. */
    size_t group;
    uint64_t group_bytes;
};

/*
 * Tables that must stay locked come first, then the smallest: the sooner a table is read, the
 * less likely it is that DDL gets there first.
 */
void copy_order(struct copy_item *items, size_t count);
