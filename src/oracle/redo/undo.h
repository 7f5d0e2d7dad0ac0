/*
 * A rollback to a savepoint, or a statement that fails, leaves no marker: only an undo row for each
 * change, newest first. This finds which of a transaction's records those rows take back.
 */
#pragma once

#include "oracle/redo/buffer.h"

enum unit_kind {
    UNIT_INSERT,
    UNIT_OTHER,
    UNIT_LOB,   /* A further LOB of one row: of the same statement, or of the next. */
    UNIT_CALLS, /* Of DBMS_LOB on one row, which cannot be told apart. */
};

/* Consecutive records that one undo row takes back. */
struct unit {
    uint64_t first, row; /* A record's number; a digest of the ROWID, or 0 if that is not known. */
    uint32_t count, table;
    uint8_t kind;
    bool is_joined; /* It is delivered as a part of the unit before it. */
    bool has_lobs, has_many_calls, is_doubted;
    uint16_t column; /* Of a UNIT_LOB. */
};

enum verdict_kind {
    VERDICT_KEEP,
    VERDICT_CANCEL,
    VERDICT_DOUBT, /* Some of its work on LOBs was taken back. */
};

struct verdict {
    uint64_t first, end;
    enum verdict_kind kind;
};

/* Zeroed, it keeps everything. */
struct undo_log {
    struct unit *units; /* Those that stand so far. */
    size_t unit_count;
    struct verdict *verdicts;
    size_t verdict_count, passed;
};

/* What an undo row sets. */
struct undone {
    bool only_lobs;
    const uint8_t *assigned; /* For each column; NULL if that is not known. */
    size_t count;            /* Of the columns that are assigned. */
};

uint64_t undo_row_digest(const struct record *record);
/* Gives false if the row matches nothing. */
bool undo_apply(struct undo_log *log, uint32_t table, const struct record *undo,
                struct undone sets);
/* After the last undo row. */
void undo_finish(struct undo_log *log);
/* For record numbers that never go down. */
enum verdict_kind undo_verdict(struct undo_log *log, uint64_t number);
void undo_free(struct undo_log *log);
