/*
 * libdbweir reads the change log of any source that `dbweir tail` reads, and calls listeners.
 *
 * It prints nothing, installs no signal handler and never calls exit; it aborts only if memory or
 * threads run out. Clients are independent of each other. One thread at a time may use a client,
 * but for dbweir_stop. Wherever there is an `err`, it may be NULL.
 */
#ifndef DBWEIR_DBWEIR_H
#define DBWEIR_DBWEIR_H

#include <dbweir/change.h>

#ifdef __cplusplus
extern "C" {
#endif

#define DBWEIR_API __attribute__((visibility("default")))

typedef struct dbweir_client dbweir_client;

/* One event of the log as the source wrote it, committed or not. It may gain members at its end. */
typedef struct dbweir_event {
    const char *type; /* Such as "rotate", "table_map" or "write_rows"; "" if it has none. */
    const char *file; /* With `offset`, where it starts; "" and 0 in a log that has no files. */
    uint64_t offset;
    const char *json; /* All of its fields, as `dbweir events --format json` prints them. */
    size_t json_len;
} dbweir_event;

typedef void dbweir_event_listener(const dbweir_event *event, void *context);
typedef void dbweir_change_listener(const dbweir_change *change, void *context);
typedef void dbweir_log_listener(bool is_warning, const char *message, void *context);

/* Such as "0.1.0". */
DBWEIR_API const char *dbweir_version(void);

/* For a URL, store:DIR or the path of a log file. Nothing is checked or connected until the run. */
DBWEIR_API dbweir_client *dbweir_open(const char *source);
/* Accepts NULL. Not while the client runs. */
DBWEIR_API void dbweir_close(dbweir_client *client);
/* One more log file, to be read after the others. */
DBWEIR_API void dbweir_add_file(dbweir_client *client, const char *path);

/*
 * Sets a long option of `dbweir tail`, such as "from", "until", "tables" or "markers". The value
 * of a switch is NULL. An option that repeats gains a value; any other is replaced.
 */
DBWEIR_API bool dbweir_set(dbweir_client *client, const char *option, const char *value,
                           dbweir_error *err);
/* The same as "from" with FILE:OFFSET. */
DBWEIR_API void dbweir_start_at(dbweir_client *client, const char *file, uint64_t offset);

/*
 * Each adds a listener. No two listeners of a client run at once, and each kind is called in the
 * order of the log. Changes come on the thread that runs the client, and so do events unless there
 * are listeners for both; the log is then read twice. Messages come on any thread.
 */
DBWEIR_API void dbweir_on_event(dbweir_client *client, dbweir_event_listener *listener,
                                void *context);
DBWEIR_API void dbweir_on_change(dbweir_client *client, dbweir_change_listener *listener,
                                 void *context);
DBWEIR_API void dbweir_on_log(dbweir_client *client, dbweir_log_listener *listener, void *context);

/* Reads until "until", the end of the files or a stop, which all give true; or until a failure. */
DBWEIR_API bool dbweir_run(dbweir_client *client, dbweir_error *err);
/*
 * Ends the present run, or else the next, after the event or transaction in hand. It returns at
 * once. Any thread, listener or signal handler may call it.
 */
DBWEIR_API void dbweir_stop(dbweir_client *client);

#ifdef __cplusplus
}
#endif

#endif
