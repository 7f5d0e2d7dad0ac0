/*
 * Reads the mark with which a job opens each transaction that it writes: an update of its row in
 * the table of slots, whose fifth column then holds a count, a space and the origin.
 */
#pragma once

#include "mysql/binlog/group.h"

/* Zeroed, it is ready. */
struct origin_reader {
    char *sites; /* Of the last transaction; NULL if it has no mark. */
};

void origin_reader_free(struct origin_reader *reader);

bool origin_read(struct origin_reader *reader, struct group_body *body, bool mariadb,
                 struct error *err);

static inline bool origin_is(const struct origin_reader *reader, const char *sites)
{
    return reader->sites && sites ? strcmp(reader->sites, sites) == 0 : reader->sites == sites;
}
