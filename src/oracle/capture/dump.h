/*
 * A LogMiner dump is JSON, an object a line:
 *
 *     {"logminer":1,"tables":{"OWNER.TABLE":{"key":["ID"],"columns":[{"name":..,"type":..}]}}}
 *     {"scn":1000,"operation_code":1,"sql_redo":"insert into ...",...}    a row of the view
 *     {"end_scn":1010}                                                    the end of a pass
 *     {"restart":true}                                                    as FEED_RESTART
 *
 * The first line may also have "from", "zone", "charset", "national_charset" and "db_zone", and a
 * table "owner" and "storage". A piece of SQL_REDO that is not UTF-8 is "sql_redo_hex".
 */
#pragma once

#include "oracle/capture/feed.h"
#include "oracle/redo/position.h"
#include "oracle/value/stored.h"

/* What must be known to read the rows. */
struct redo_header {
    struct arena arena;
    struct catalog catalog;
    struct position start;
    struct stored_setting setting;
    int zone_minutes;
};

/* Whether a file begins with these bytes as a dump does. */
bool dump_recognises(const void *bytes, size_t len);

/* Reads the first file's first line into a zeroed header. NULL on failure. */
struct feed *dump_open(const struct capture_request *request, struct redo_header *header,
                       struct error *err);

void dump_put_header(struct buf *out, const struct redo_header *header,
                     const struct selection *selection);
void dump_put_item(struct buf *out, const struct feed_item *item);
