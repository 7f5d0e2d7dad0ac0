/* A run of records, from files or from a LogProxy, with its own way of naming places. */
#pragma once

#include "driver/driver.h"

#include <oblogmsg/logmsg.h>

/* A whole transaction, a record that stands outside any, or a heartbeat. */
struct unit {
    const char *id; /* NULL if the records give none; but changes that are live always have one. */
    int64_t time_us;
    int64_t safe_us;  /* All that was committed before this has come; 0 if it is not said. */
    uint64_t content; /* A hash of its changes, selected or not. */
    bool has_changes; /* That are selected. */
};

enum arrival {
    ARRIVAL_RECORD,
    ARRIVAL_NOTHING, /* For now. */
    ARRIVAL_END,
};

enum verdict {
    VERDICT_DELIVER,
    VERDICT_DROP,
    VERDICT_FOLLOW, /* It comes before the start, but its DDL is needed. */
    VERDICT_END,
};

/* The first member of each kind. */
struct record_log {
    /* The record lasts until the next call. With `waits`, it may take a fraction of a second. */
    bool (*next)(struct record_log *self, bool waits, struct logmsg_record *record,
                 enum arrival *arrival, struct error *err);
    /* The unit that the last record has completed. Unless that is the end, `pass` follows. */
    bool (*judge)(struct record_log *self, const struct unit *unit, enum verdict *verdict,
                  struct error *err);
    void (*put_pos)(struct record_log *self, const struct unit *unit, bool after, struct buf *out);
    void (*pass)(struct record_log *self, const struct unit *unit, bool delivered);
    void (*put_checkpoint)(struct record_log *self, struct buf *out);
    bool (*has_ended)(const struct record_log *self);
    /* Puts the place of the last record before an error's message. */
    void (*locate)(const struct record_log *self, struct error *err);
    void (*interrupt)(struct record_log *self); /* May be NULL. */
    void (*close)(struct record_log *self);

    bool is_live;                    /* Reading again can cure a transaction that breaks off. */
    int zone_s;                      /* As for a cell_reader. */
    const char *tenant, *db, *table; /* Patterns that narrow the selection; each may be NULL. */
};

/* Parses a record, and says what is wrong with one that is damaged. */
static inline bool record_parse(const void *bytes, size_t len, struct logmsg_record *record,
                                struct error *err)
{
    enum logmsg_status status = logmsg_parse(bytes, len, record);
    return !status ||
           error_set(err, ERROR_CORRUPT, "the record is damaged: %s", logmsg_status_text(status));
}

/* 0 for a time that is unset or impossible. */
static inline int64_t record_time_us(uint64_t seconds, uint64_t micros)
{
    return seconds < 253402300800 && micros < 1000000 ? (int64_t)(seconds * 1000000 + micros) : 0;
}

static inline int64_t record_commit_us(const struct logmsg_record *record)
{
    return record_time_us((uint64_t)record->head.timestamp, record->head.usec);
}
