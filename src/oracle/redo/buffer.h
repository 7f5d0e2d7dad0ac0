/*
 * Holds the rows of open transactions until they end. Past any of its limits, rows move to one
 * nameless temporary file; none is ever dropped for its age or for their number.
 */
#pragma once

#include "oracle/redo/row.h"

struct buffer_limits {
    size_t bytes;
    uint64_t transactions; /* That have rows in memory. */
    uint64_t rows;         /* In memory, of one transaction. */
    uint64_t seconds;      /* For which a transaction may keep rows in memory. */
};

/* One statement. In the buffer its text follows it, and then padding to a multiple of 8 bytes. */
struct record {
    uint64_t scn, object;
    uint32_t len, clock_s;
    uint32_t subject; /* The caller's number for the owner and the table that it names. */
    uint16_t code, status;
    bool is_undo;
    char row_id[REDO_ROWID_LEN]; /* All zero if it is not known. */
};

struct transaction {
    struct xid xid;
    uint32_t thread;
    uint64_t first_scn;
    uint64_t gone_scn; /* At which the server was found not to have it, or 0. */
    bool has_start, has_undo, has_ddl;
    bool is_abandoned; /* Its rows were dropped when it was found gone. */
    bool is_continued; /* The last record lacks its later pieces. */
    uint64_t record_count, bytes;

    /* The rest is the buffer's own. */
    struct transaction *next_in_slot;
    struct transaction *older, *newer; /* Of those with records, by `first_scn`. */
    bool is_linked;
    struct buf memory;
    size_t last_record, memory_rows;
    int64_t memory_since_ms;
    struct extent *extents;
    size_t extent_count;
};

/* Zero all but the limits. */
struct buffer {
    struct buffer_limits limits;
    struct map slots;
    struct transaction *oldest, *newest;
    size_t open_count; /* Of transactions with records. */
    size_t memory_bytes, memory_count;
    int64_t now_ms; /* When the last pass ended. */
    struct buf spare;
    bool has_file;
    int fd;
    uint64_t file_bytes, extent_count;
};

void buffer_free(struct buffer *buffer);

/* NULL if it is not open. */
struct transaction *buffer_find(const struct buffer *buffer, const struct xid *xid);
struct transaction *buffer_begin(struct buffer *buffer, const struct redo_row *row);
void buffer_end(struct buffer *buffer, struct transaction *txn);
/* Drops its records, but remembers it. */
void buffer_empty(struct buffer *buffer, struct transaction *txn);

/* Adds a record, or with NULL more text to the last. */
bool buffer_add(struct buffer *buffer, struct transaction *txn, const struct record *record,
                struct field text, bool continues, struct error *err);
/* Between passes: drops statements that lack pieces, and moves old rows to the file. */
bool buffer_settle(struct buffer *buffer, struct error *err);

/* Reads a transaction's records in order. Zero all but the first two. */
struct record_reader {
    const struct buffer *buffer;
    const struct transaction *txn;
    uint64_t number; /* Of the next record, from 0. */
    size_t extent;
    const char *at, *end;
    struct buf loaded;
};

/* Gives the next record, or NULL at the end. It is valid until a peek that follows a skip. */
bool records_peek(struct record_reader *reader, const struct record **record, struct error *err);
void records_skip(struct record_reader *reader);
void records_rewind(struct record_reader *reader);

static inline const char *record_text(const struct record *record)
{
    return (const char *)(record + 1);
}
