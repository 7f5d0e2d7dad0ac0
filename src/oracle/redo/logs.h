/* Chooses the logs for a pass, and proves that no thread's redo has a gap. Free of I/O. */
#pragma once

#include "base/arena.h"
#include "base/error.h"

#define SCN_ENDLESS UINT64_MAX

/* One log, which has the SCNs from `first` to just before `next`. */
struct redo_log {
    uint32_t thread, sequence;
    uint64_t first, next; /* A `next` of 0 is not known. */
    uint64_t bytes;
    uint32_t first_clock_s;
    const char **copies; /* Archived ones first. None if it has been deleted. */
    size_t copy_count, archived_count;
};

struct redo_thread {
    uint32_t number, sequence;
    bool is_open;
    uint64_t enabled_at;
    uint64_t closed_at; /* If it is not open: the SCN by which its redo had ended. */
};

/* A zeroed one is empty and ready. */
struct log_listing {
    struct arena arena;
    struct redo_log *logs;
    size_t log_count;
    struct redo_thread *threads;
    size_t thread_count;
    bool is_standby; /* Its logs appear only once they are archived. */
    uint64_t bound;  /* Every thread has written its redo up to here. */
};

/* Adds a copy, which may be NULL, of a log that may be listed already. */
void logs_add(struct log_listing *listing, const struct redo_log *log, const char *copy,
              bool is_archived);
/* After the last of those. */
void logs_finish(struct log_listing *listing);

struct pass {
    uint64_t start, end;          /* Both inclusive. `end` is 0 if there is nothing new. */
    const struct redo_log **logs; /* In the listing's arena. */
    size_t log_count;
};

/*
 * Plans the pass after `cursor`: to `until` at the most, and with about `budget` bytes of log. It
 * ends before a gap, and fails with ERROR_PURGED once it can get no further.
 */
bool logs_plan(struct log_listing *listing, uint64_t cursor, uint64_t until, uint64_t budget,
               struct pass *pass, struct error *err);

/* The lowest SCN from which every thread's logs are at hand, or SCN_ENDLESS. */
uint64_t logs_earliest(const struct log_listing *listing);
/* The lowest SCN at which a log that has `scn` begins; `scn` itself if none has it. */
uint64_t logs_start_of(const struct log_listing *listing, uint64_t scn);
/* An SCN before every commit from that time on, or 0 if the logs begin later. */
uint64_t logs_find_time(const struct log_listing *listing, uint32_t clock_s);
