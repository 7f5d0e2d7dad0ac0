/*
 * The schema of every table at the place that capture has reached. It follows DDL, and it takes a
 * definition from the live server only when the log proves that no DDL lies in between. So a row
 * is decoded with the schema of its time, or else with what the log itself says, never by guess.
 */
#pragma once

#include "mysql/binlog/plan.h"
#include "mysql/capture/start.h"
#include "mysql/takeover/offset.h"

struct tracker {
    const struct capture_request *request;
    struct conn *conn; /* NULL for files; otherwise opened when first needed. */
    unsigned lower_case_names;
    struct catalog catalog;
    struct catalog supplied; /* From --define. */
    struct map touched;      /* Names that DDL has mentioned since the start. */
    struct map temporaries;  /* Those that connections have logged. */
    struct map plans;        /* By the bytes of their table map. */
    struct lookahead *ahead;
    struct offset takeover; /* Of --from debezium:FILE; else zeroed. */
};

/* The caller closes it, even after a failure. */
bool tracker_open(struct tracker *tracker, const struct capture_request *request,
                  struct error *err);
void tracker_close(struct tracker *tracker);
/* A working connection to the source; NULL with success if it is files. */
bool tracker_connect(struct tracker *tracker, struct error *err);

/* Fills the catalogue with what a server's tables were at `start`, as far as can be known. */
bool tracker_begin_at(struct tracker *tracker, const struct start *start, struct error *err);
/* For bound_seek: follows the DDL of a transaction that is not delivered. */
bool tracker_pass_over(void *tracker, struct reader *reader, struct error *err);

/* Parses and follows a logged statement. The caller frees it. `batch`, if set, gets the edits. */
struct statement *tracker_follow(struct tracker *tracker, const struct event *event,
                                 const struct log_format *format, struct batch *batch,
                                 struct error *err);

/*
 * Gives the plan for a table map of the reader's pending transaction; NULL if its table is not
 * selected. It lasts until the next statement is followed, or the next tracker_trim.
 */
bool tracker_plan(struct tracker *tracker, const struct event *event, const struct reader *reader,
                  struct batch *batch, const struct row_plan **plan, struct error *err);
/* Forgets the plans if they have become many, as table ids come and go. */
void tracker_trim(struct tracker *tracker);
