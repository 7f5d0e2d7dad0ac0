/*
 * Turns records into changes. Columns are matched by name to the table's definition, where one is
 * known and fits; otherwise the record's own account of its table serves. It does no I/O.
 */
#pragma once

#include "driver/driver.h"
#include "oceanbase/records/cells.h"

struct record_decoder {
    const struct capture_request *request;
    struct catalog catalog;
    struct catalog supplied; /* From --define. */
    struct map touched;      /* Names that DDL has mentioned since the start. */
    struct map plans;        /* By the signature of their records. */
    struct buf signature;
    struct cell_reader cells;
};

/* The caller closes it, even after a failure. */
bool record_decoder_open(struct record_decoder *self, const struct capture_request *request,
                         struct error *err);
void record_decoder_close(struct record_decoder *self);

/* OceanBase's records have tenant.database. Either part may be absent. */
struct record_home {
    struct logmsg_bytes tenant;
    const char *db;
};

struct record_home record_home(const struct logmsg_record *record);

static inline bool record_is_row(const struct logmsg_record *record)
{
    return record->head.type <= LOGMSG_REPLACE || record->head.type == LOGMSG_PUT;
}

static inline bool record_is_statement(const struct logmsg_record *record)
{
    return record->head.type == LOGMSG_DDL || record->head.type == LOGMSG_DML;
}

/* Appends the change of a row or a statement to `out`, with any edits of the catalogue. */
bool record_decode(struct record_decoder *self, const struct logmsg_record *record,
                   const struct txn *txn, struct batch *out, struct error *err);
