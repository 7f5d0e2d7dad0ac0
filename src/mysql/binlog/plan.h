/* How to decode the rows after one table map: the map, checked against a table's definition. */
#pragma once

#include "mysql/binlog/table_map.h"

enum field_op {
    OP_SIGNED,
    OP_UNSIGNED,
    OP_LABEL,
    OP_BIT,
    OP_YEAR,
    OP_FLOAT,
    OP_DOUBLE,
    OP_NARROW_DECIMAL,
    OP_WIDE_DECIMAL,
    OP_DATE,
    OP_DATETIME,
    OP_TIMESTAMP,
    OP_TIME,
    OP_OLD_DATETIME, /* These three are from before MySQL 5.6; with a scale, MariaDB 5.3's. */
    OP_OLD_TIMESTAMP,
    OP_OLD_TIME,
    OP_BYTES,
    OP_PACKED_BYTES,
    OP_PADDED_BYTES,
    OP_ADDRESS,
    OP_GEOMETRY,
    OP_JSON,
};

struct field_plan {
    uint8_t op, size, scale, kind;
    uint32_t length;
    uint64_t largest; /* Of an ENUM or SET. */
};

struct row_plan {
    const struct table *table;
    size_t json_count;
    int row_end;        /* The field that closes a system-versioned row's period, or -1. */
    size_t field_count; /* The table's columns, then those that MariaDB hides. */
    struct field_plan fields[];
};

/*
 * Fails with ERROR_DRIFT, saying what differs, unless `table` agrees with all that the map says.
 * `map->table` itself always agrees. The plan's table may be a copy that has been completed from
 * the map.
 */
struct row_plan *plan_new(const struct table_map *map, const struct table *table,
                          struct error *err);
void plan_free(struct row_plan *plan); /* Accepts NULL. */
