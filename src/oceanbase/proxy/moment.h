/*
 * A place in a LogProxy's log, which can be entered only by time and need not be in order of time:
 * all that was committed before the safe point, and some transactions since.
 *
 *     ob:SAFE[~SINCE][,DELAY.HASH]...[/HASH][$]
 *
 * SAFE is in microseconds. Until there is one it is 0, and SINCE is when the first connection was
 * made. Each transaction has its time, as the delay after the one before it, and a hash of its id.
 * A pos names its own transaction after a slash. The dollar marks the end of the log.
 */
#pragma once

#include "driver/driver.h"

struct moment_txn {
    int64_t time_us;
    uint64_t hash;
};

/* A zeroed one is ready. */
struct moment {
    int64_t safe_us, since_us;
    struct moment_txn *txns; /* Sorted whenever it has been parsed or put. */
    size_t txn_count;
    bool is_log_end;
};

struct moment_txn moment_name_txn(const char *id, int64_t time_us);
bool moment_parse(struct moment *moment, const char *text);
/* Reads time:… or a pos, as the user writes them. */
bool moment_parse_option(struct moment *moment, const char *text, struct error *err);
void moment_put(struct buf *out, struct moment *moment);
/* The short form, before or after `txn`. Starting there may repeat transactions, but loses none. */
void moment_put_pos(struct buf *out, const struct moment *moment, const struct moment_txn *txn,
                    bool after);
void moment_free(struct moment *moment);

/* It must be sorted. */
bool moment_has(const struct moment *moment, struct moment_txn txn);
void moment_add(struct moment *moment, struct moment_txn txn);
/* Moves the safe point on, never back. */
void moment_raise(struct moment *moment, int64_t safe_us);
/* From when to ask for the log, so as to get all that is not in it. */
int64_t moment_restart_us(const struct moment *moment);

/* As capture_ops has them. */
bool moment_contains(const char *checkpoint, const char *mark);
void moment_put_short(struct buf *out, const char *checkpoint);
char *moment_read_place(const char *text, const char *near, struct error *err);
bool moment_has_txn(const char *mark, const char *near, const struct txn *txn);
char *moment_advance(const char *checkpoint, const char *near, const struct txn *txn);
