/*
 * One `dbweir run` that the server has started. Its standard error is a pipe that carries its log
 * as JSON, and a named text (base/lines.h) `state` with the directory of each job that it opens.
 */
#pragma once

#include "base/buf.h"
#include "base/error.h"

#include <sys/types.h>

/* The environment of a child has the server's process id, and perhaps a task: see cli/served.h. */
#define CHILD_SERVER_VARIABLE "DBWEIR_SERVED_BY"
#define CHILD_TASK_VARIABLE "DBWEIR_SERVED_TASK"

struct child_plan {
    const char *file, *confine, *task; /* The last two may be NULL. */
    const char *const *words;          /* Further ones, up to a NULL. May be NULL. */
    bool keeps_output;                 /* Else it shares our standard output. */
};

/* A zeroed one has never run. */
struct child {
    pid_t pid; /* 0 once it has ended. */
    int pipe, output;
    struct buf line, printed;
    int status;         /* As a shell gives it. */
    char *error, *hint; /* The last that it logged. */
    bool is_fenced;
    int64_t started_us, ended_us;
};

struct child_hooks {
    void (*log)(void *context, const char *level, const char *message, const char *hint);
    void (*state)(void *context, const char *dir); /* May be NULL. */
    void *context;
};

/* The child is stopped if the calling thread ends. A failure counts as its end, with an error. */
void child_start(struct child *child, struct child_plan plan);
/* Takes what it has said, without waiting. True if this call has found that it has ended. */
bool child_attend(struct child *child, const struct child_hooks *hooks);
/* Runs it to its end, or kills it when time is up or we are to stop. False unless its status is 0.
 */
bool child_run(struct child *child, struct child_plan plan, int timeout_s, struct error *err);
void child_signal(const struct child *child, int number);
void child_free(struct child *child);
