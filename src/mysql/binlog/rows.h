/* Turns the row images of an event into changes. */
#pragma once

#include "model/batch.h"
#include "mysql/binlog/plan.h"
#include "mysql/binlog/unpack.h"
#include "mysql/value/json.h"

enum rows_flag {
    ROWS_STATEMENT_END = 0x01,
    ROWS_NO_FOREIGN_KEYS = 0x02,
    ROWS_CASCADES_LOGGED = 0x10, /* MySQL's; MariaDB has another use for the bit. */
};

struct rows_event {
    enum change_kind kind;
    bool partial_json;
    uint64_t table_id;
    uint16_t flags;
    size_t column_count;
    const uint8_t *present[2]; /* Bitmaps for the first image of a row, and an update's second. */
    struct cursor extra, images;
};

bool rows_parse(const struct event *event, struct rows_event *rows, struct error *err);

/* Memory that is reused from event to event. Zeroed, it is ready. */
struct rows_scratch {
    struct json_scratch json;
    struct unpacker unpacker;
    struct buf old_documents; /* A cursor for each JSON column of the last before-image. */
    bool mariadb;
};

void rows_scratch_free(struct rows_scratch *scratch);

/* Appends the rows to `batch`, which gets its own copy of their bytes. */
bool rows_decode(const struct rows_event *rows, const struct row_plan *plan, const struct txn *txn,
                 struct rows_scratch *scratch, struct batch *batch, struct error *err);
