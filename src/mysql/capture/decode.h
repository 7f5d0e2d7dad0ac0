/* Turns a reader's pending transaction into changes, over as many batches as it takes. */
#pragma once

#include "mysql/binlog/rows.h"
#include "mysql/capture/origin.h"
#include "mysql/capture/tracker.h"

/* Zeroed, it is ready. */
struct decoder {
    struct rows_scratch scratch;
    struct group_cursor at;
    struct origin_reader origin; /* Has that of the pending transaction. */
    bool started;                /* Part of the transaction has been decoded. */
    bool begun; /* And some of it was selected, so that its BEGIN has been given. */
    /* What another program has sent of it: the events before this offset, and rows of that one. */
    uint64_t sent_offset, sent_rows;
    struct mapping {
        uint64_t table_id;
        const struct row_plan *plan;
    } * mappings; /* The tables of the current statement. */
    size_t mapping_count;
};

void decoder_free(struct decoder *decoder);

/* Appends to `out`. If it leaves `started` set, the batch is full and the transaction goes on. */
bool decoder_run(struct decoder *decoder, struct reader *reader, struct tracker *tracker,
                 struct batch *out, struct error *err);
