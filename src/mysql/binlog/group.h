/*
 * Gathers events into whole transactions. Nothing leaves here before its commit, so what was
 * rolled back, only prepared or cut off never reaches a consumer, and a lost connection costs only
 * a second reading.
 */
#pragma once

#include "base/map.h"
#include "mysql/binlog/gtid.h"
#include "mysql/binlog/unpack.h"
#include "store/spill.h"

/* The statements, table maps and rows of one transaction, uncompressed. */
struct group_body {
    struct spill events;
    struct undone_range *undone; /* Rows between these offsets were rolled back. */
    size_t undone_count;
    bool has_rows, has_statements;
};

struct group {
    struct gtid gtid;
    int64_t time_us;
    uint64_t start; /* The offset of its first event. */
    uint32_t server_id, thread_id;
    uint64_t xid;
    /* The events since its BEGIN, and the offset of the one that the grouper marks, or 0. */
    uint64_t event_count, marked_offset;
    bool is_oceanbase; /* Its rows lack virtual columns, and its cascades are logged. */
    struct group_body body;
    /* Set if it commits an XA transaction whose PREPARE came before all that has been read. */
    char *missing_xid;
};

enum group_filter {
    KEEP_ALL,
    KEEP_STATEMENTS, /* For looking through the log without decoding its rows. */
};

/* Zeroed, it is ready and keeps all. */
struct grouper {
    enum group_filter filter;
    uint64_t marked_event; /* Counted from a BEGIN, which is 0. None inside a payload is marked. */
    struct group group;
    bool open;     /* Part of a transaction has been fed. */
    bool complete; /* `group` is whole. It lasts until the next event is fed. */
    bool begun;    /* It ends with a commit, not with its first statement. */
    bool exact_time, ignores_statement;
    struct savepoint *savepoints;
    size_t savepoint_count;
    struct map prepared; /* XA transactions by xid; the values are bodies. */
    struct unpacker unpacker;
};

void grouper_free(struct grouper *grouper);
bool grouper_feed(struct grouper *grouper, const struct log_format *format,
                  const struct event *event, struct error *err);
/* Takes those prepared transactions of `earlier` that it lacks, and settles a missing one. */
void grouper_adopt_prepared(struct grouper *grouper, struct grouper *earlier);

/* Reads a body in order, leaving out the rows that were rolled back. Zeroed, it is at the start. */
struct group_cursor {
    uint64_t offset;
    size_t undone_at;
};

/* The event is valid until the next call. After the last, its type is 0. */
bool group_next(struct group_body *body, struct group_cursor *at, struct event *event,
                struct error *err);
