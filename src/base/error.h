/*
 * A failure on its way up. The kind tells the engine what to do, the message says what failed and
 * where, and the hint tells the user what to do. Every function here returns false.
 */
#pragma once

#include "base/mem.h"

enum error_kind {
    ERROR_NONE,
    ERROR_TRANSIENT,      /* A server is away; trying again may help. */
    ERROR_BUSY,           /* Trying later may help, but trying again at once would do harm. */
    ERROR_RETRY,          /* The transaction was rolled back; run it again. */
    ERROR_COMMIT_UNKNOWN, /* The reply to COMMIT was lost. */
    ERROR_FENCED,         /* Another process has taken the job over. */
    ERROR_DRIFT,          /* Rows or a schema are not what the log says that they were. */
    ERROR_PURGED,         /* The source no longer has log that is needed. */
    ERROR_CORRUPT,        /* Bytes that break their format. */
    ERROR_UNSUPPORTED,    /* Valid input that we cannot carry without loss. */
    ERROR_CONFIG,         /* A server's settings, accounts or contents need changing. */
    ERROR_USAGE,          /* The command line is wrong. */
    ERROR_SYSTEM,         /* The operating system refused. */
    ERROR_STOPPED,        /* The process was asked to stop. */
};

struct error {
    enum error_kind kind;
    unsigned code; /* The server's or the system's own number, or 0. */
    char message[1536];
    char hint[768];
};

/* Starts a new error. Arguments may point into `err`. */
void error_format(struct error *err, enum error_kind kind, const char *format, ...)
    PRINTF_LIKE(3, 4);
void error_format_errno(struct error *err, int number, const char *format, ...) PRINTF_LIKE(3, 4);
void error_prefix(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);
void error_advise(struct error *err, const char *format, ...) PRINTF_LIKE(2, 3);

/* The forms to use: being inline, they let the compiler and the analyser see the `false`. */
static inline bool error_false(void)
{
    return false;
}

#define error_set(...) (error_format(__VA_ARGS__), error_false())
/* Reads as "what: No such file or directory". */
#define error_errno(...) (error_format_errno(__VA_ARGS__), error_false())
/* Puts "context: " before the message. */
#define error_wrap(...) (error_prefix(__VA_ARGS__), error_false())
/* Sets or replaces the hint. */
#define error_hint(...) (error_advise(__VA_ARGS__), error_false())

static inline bool error_is_passing(const struct error *err)
{
    return err->kind == ERROR_TRANSIENT || err->kind == ERROR_RETRY ||
           err->kind == ERROR_COMMIT_UNKNOWN;
}
