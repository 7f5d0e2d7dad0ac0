/* Writes out the fields of single events. Nothing here does I/O, and any bytes are safe. */
#pragma once

#include "mysql/binlog/rows.h"
#include "mysql/events/fields.h"

/* What rows events need from the events before them. Zeroed, it is ready. */
struct shown_tables {
    struct map maps; /* By table id. */
    struct rows_scratch scratch;
};

void shown_tables_free(struct shown_tables *tables);
/* Every event passes through here, shown or not, and before it is shown. */
bool shown_tables_follow(struct shown_tables *tables, const struct log_format *format,
                         const struct event *event, struct error *err);

/* For any event but a transaction payload. One of MariaDB's must have been decompressed. */
bool show_body(struct fields *fields, struct shown_tables *tables, const struct log_format *format,
               const struct event *event, struct error *err);

/* The parts of show_body. */
bool show_query(struct fields *fields, const struct log_format *format, const struct event *event,
                struct error *err);
bool show_table_map(struct fields *fields, const struct shown_tables *tables,
                    const struct event *event, struct error *err);
bool show_rows(struct fields *fields, struct shown_tables *tables, const struct event *event,
               struct error *err);
