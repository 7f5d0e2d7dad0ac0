/*
 * The jobs that a server runs, one process for each file.
 *
 *     DIR/NAME.yaml, .yml or .json   written by the server's owner, and trusted
 *     DIR/api/NAME.json              made over HTTP, and confined to DIR/api/NAME/
 *     DIR/.serve/                    the lock, the token, and NAME.held, .cut-over and .reverse
 *
 * A job that listens by itself is a fleet with no DIR, and one unit that has no name and no child.
 */
#pragma once

#include "job/options.h"
#include "web/child.h"

#include <pthread.h>

enum task_id {
    TASK_VERIFY,
    TASK_CHECK,
    TASK_SCHEMA,
    TASK_RECORDS,
    TASK_REHEARSE,
    TASK_CUTOVER,
    TASK_COUNT,
};

extern const char *const task_names[TASK_COUNT];

enum {
    UNIT_LOG_LINES = 200
};

struct task {
    struct child child;
    bool is_wanted, is_stopping;
};

static inline bool task_is_running(const struct task *task)
{
    return task->is_wanted || task->child.pid;
}

struct unit {
    char *name, *file;
    char *confine; /* NULL if it is trusted. */
    struct child child;
    char **dirs; /* Of its jobs: several targets and two directions each have their own. */
    size_t dir_count;
    bool has_old_dirs;
    struct task tasks[TASK_COUNT];
    char *error, *hint; /* Of its last failure, until it has run well for a while. */
    int64_t due_ms;     /* When it is next started; negative for never. */
    unsigned failures;  /* In a row. */
    uint64_t restarts;
    bool is_held, is_cut_over;
    bool reverses;   /* It has been cut over, and its process sends the changes back. */
    bool is_claimed; /* A request is working on it without the lock: it must stay, and not start. */
    bool is_stopping, is_gone;
    bool is_resumed;           /* While its process may have failed already, and has yet to end. */
    char *log[UNIT_LOG_LINES]; /* A ring of JSON objects. */
    size_t log_count;
};

static inline bool unit_is_retired(const struct unit *unit)
{
    return unit->is_cut_over && !unit->reverses;
}

struct fleet {
    char *dir;
    int dir_lock, wake;
    pthread_mutex_t steering; /* One request at a time takes the lock of a stopped job. */
    pthread_mutex_t lock;     /* For the units, and all in them. */
    struct unit **units;      /* By name. */
    size_t unit_count;
    int64_t scanned_ms;
};

/* `dir` is NULL for a job that listens by itself. NULL on failure. */
struct fleet *fleet_open(const char *dir, struct error *err);
/* Keeps the jobs running until the process is asked to stop, and then stops them. */
void fleet_run(struct fleet *fleet);
void fleet_close(struct fleet *fleet); /* Accepts NULL. */
/* Has fleet_run look at everything again. */
void fleet_wake(struct fleet *fleet);

/* These are for the holder of the lock. A `name` may go on with a colon and one of its jobs. */
struct unit *fleet_find(struct fleet *fleet, const char *name);
void fleet_scan(struct fleet *fleet);
void unit_add_dir(struct unit *unit, const char *dir);
/* Asks its process to end, once. */
void unit_stop(struct unit *unit);
/* Sets or clears a mark that outlasts the server. */
bool fleet_mark(const struct fleet *fleet, const struct unit *unit, const char *mark, bool is_set,
                struct error *err);
