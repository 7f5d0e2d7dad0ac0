/*
 * A place in Oracle's redo: which commits have been passed, and where to start reading so that
 * every other transaction is whole.
 *
 *     redo:THROUGH:RESTART[:fFLOOR][:tSECONDS][:u][:m[SCN]][:THREAD=SEQUENCE.BLOCK.OFFSET.ROW.SCN]...
 *
 * A checkpoint adds @DBID.RESETLOGS[.PDB], to name the database and its incarnation.
 */
#pragma once

#include "oracle/redo/row.h"

enum {
    POSITION_MOST_THREADS = 64,
    POSITION_MARK_LEN = 80,
};

/* The highest address and the highest SCN among some rows of one thread. */
struct thread_mark {
    uint32_t thread;
    struct redo_address address;
    uint64_t scn;
};

struct thread_marks {
    size_t count;
    struct thread_mark items[POSITION_MOST_THREADS];
};

struct position {
    uint64_t through; /* The redo has been read up to here. */
    uint64_t restart; /* Read again from the start of the log that has this SCN. */
    /* Commits up to this SCN, or before this time, came before the job. Either may be 0. */
    uint64_t floor;
    int64_t since_s;
    bool unproven; /* A transaction that was open at the start may have begun before `restart`. */
    /*
     * Changes to a dropped object were left out. DDL up to this SCN, which is UINT64_MAX until the
     * server has been asked, may show it to have been a partition. 0 if there is no such doubt.
     */
    uint64_t missed_until;
    uint64_t dbid, resetlogs;    /* 0 if they are not known. */
    uint64_t container;          /* A hash of the pluggable database's name, or 0. */
    struct thread_marks commits; /* Those that have been passed. */
};

bool position_read(struct position *position, const char *text);
/* Reads scn:N, time:T or a pos. As a start scn:N has the commits before N, and as an end N too. */
bool position_read_place(struct position *position, const char *text, bool is_end,
                         struct error *err);
/* These two give text without and with the database's identity. */
const char *position_pos(const struct position *position, struct arena *arena);
char *position_checkpoint(const struct position *position); /* The caller frees it. */

/* Whether a reader that starts here passes over that commit. */
bool position_has_passed(const struct position *position, const struct thread_mark *commit);
bool position_contains(const struct position *position, const struct position *other);

/* Raises the thread's mark. Fails if there are too many threads. */
bool marks_raise(struct thread_marks *marks, const struct thread_mark *to, struct error *err);
bool marks_cover(const struct thread_marks *marks, const struct thread_mark *mark);

/*
 * Tells the rows that an earlier pass has given, since each pass reads its first log from the
 * start. An SCN cannot: redo may reach the log late, with old SCNs. Zeroed, it has seen nothing.
 */
struct redo_cursor {
    struct thread_marks before, now;
    uint64_t end_scn; /* Of the last pass. */
};

/* Sets `*is_new`, and notes the row if it is. */
bool redo_cursor_take(struct redo_cursor *cursor, const struct redo_row *row, bool *is_new,
                      struct error *err);
void redo_cursor_end_pass(struct redo_cursor *cursor, uint64_t end_scn);
