/* What a TABLE_MAP event says about the rows that follow it. */
#pragma once

#include "model/table.h"
#include "mysql/binlog/event.h"

/* The server's codes for column types. */
enum wire_type {
    WIRE_TINY = 1,
    WIRE_SHORT = 2,
    WIRE_LONG = 3,
    WIRE_FLOAT = 4,
    WIRE_DOUBLE = 5,
    WIRE_OLD_TIMESTAMP = 7,
    WIRE_LONGLONG = 8,
    WIRE_INT24 = 9,
    WIRE_DATE = 10,
    WIRE_OLD_TIME = 11,
    WIRE_OLD_DATETIME = 12,
    WIRE_YEAR = 13,
    WIRE_NEW_DATE = 14,
    WIRE_VARCHAR = 15,
    WIRE_BIT = 16,
    WIRE_TIMESTAMP = 17,
    WIRE_DATETIME = 18,
    WIRE_TIME = 19,
    WIRE_PACKED_BLOB = 140,
    WIRE_PACKED_VARCHAR = 141,
    WIRE_VECTOR = 242,
    WIRE_JSON = 245,
    WIRE_DECIMAL = 246,
    WIRE_ENUM = 247,
    WIRE_SET = 248,
    WIRE_BLOB = 252,
    WIRE_STRING = 254,
    WIRE_GEOMETRY = 255,
};

struct mapped_column {
    uint8_t wire_type;
    uint8_t size;       /* Of a fixed value, or of the length before a varying one. */
    uint32_t max_bytes; /* Of a CHAR or VARCHAR. */
    bool knows_sign, knows_charset;
};

struct table_map {
    uint64_t id;
    uint16_t flags;
    /*
     * The table as far as the log tells. Columns with no logged name are called @1, @2 and so on;
     * integers count as signed, and strings as text of no known character set, unless it says more.
     */
    const struct table *table;
    struct mapped_column *columns; /* In the table's arena. */
    bool has_names;
    bool may_lack_virtual; /* For the caller to set: see stored.h. */
};

/* Reads only the start of the event. The names are not followed by a NUL. */
bool table_map_peek(const struct event *event, uint64_t *id, struct cursor *db, struct cursor *name,
                    struct error *err);
/* On success the caller holds a reference to `map->table`. */
bool table_map_parse(const struct event *event, bool mariadb, struct table_map *map,
                     struct error *err);
