/*
 * Threads, and the scope in which they work. A scope holds what belongs to one job where a process
 * runs several: its request to stop, its log and its status. Outside any, those of the process
 * count.
 */
#pragma once

#include "base/map.h"

#include <pthread.h>
#include <stdatomic.h>

enum log_level {
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARNING,
    LOG_LEVEL_ERROR,
};

/* Zeroed, it is ready. It outlives its threads, and its owner then frees `warned`. */
struct scope {
    atomic_int stop;   /* As stop_requested gives it. Any thread may set it. */
    const char *label; /* Starts each message; may be NULL. */
    /* Takes the messages instead of standard error, on any thread. May be NULL. */
    void (*log)(void *context, enum log_level level, const char *text);
    void *context;
    struct map warned;     /* The log's. */
    struct status *status; /* The engine's; NULL for that of the process. */
};

/* Puts the calling thread in `scope`, or with NULL in none. Gives the one that it was in. */
struct scope *scope_enter(struct scope *scope);
struct scope *scope_current(void);

/* Starts a thread in the caller's scope. Like running out of memory, a failure aborts. */
void thread_start(pthread_t *thread, void *(*run)(void *argument), void *argument);
