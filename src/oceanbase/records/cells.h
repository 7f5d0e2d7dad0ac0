/* The text of a record's value as a cell. */
#pragma once

#include "base/arena.h"
#include "model/cell.h"
#include "model/type.h"

#include <oblogmsg/logmsg.h>

struct cell_reader {
    int zone_s; /* East of UTC: the zone of a TIMESTAMP that is written as a date and time. */
    struct buf scratch;
};

/*
 * False if the type cannot hold exactly that value. `charset` is what the record says of the
 * column; it may be NULL.
 */
bool cells_read(struct cell_reader *reader, const struct type *type, const struct charset *charset,
                struct logmsg_bytes value, struct cell *cell, struct arena *arena);
/* How many fraction digits the text of a time needs. */
unsigned cells_count_fraction(struct logmsg_bytes value);
