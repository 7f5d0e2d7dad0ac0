/*
 * A plug-in is a shared object that offers a source, a sink or a transform. It links to nothing of
 * dbweir's, and defines one symbol:
 *
 *     DBWEIR_PLUGIN = {DBWEIR_PLUGIN_VERSION, .sink = &my_sink};
 *
 * Each `open` makes an instance, which one thread at a time uses; several may be open at once. A
 * function that fails fills `err`, and the instance is then closed. After DBWEIR_ERROR_TRANSIENT
 * the job opens a new one and carries on from its last commit.
 */
#ifndef DBWEIR_PLUGIN_H
#define DBWEIR_PLUGIN_H

#include <dbweir/change.h>

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

/*
 * It rises when a structure gains members, which is always at its end; dbweir_option and
 * dbweir_record never do. dbweir loads a plug-in of any version up to its own, and reads of it only
 * what that version had.
 */
#define DBWEIR_PLUGIN_VERSION 1

typedef struct dbweir_option {
    const char *key, *value;
} dbweir_option;

/* It lasts until the instance is closed. */
typedef struct dbweir_setup {
    const dbweir_option *options; /* Those after the ? of its address, then the secrets. */
    size_t option_count;
    const char *job; /* For a sink, the job's name; else NULL. */
} dbweir_setup;

typedef enum dbweir_result {
    DBWEIR_FAILED = -1,
    DBWEIR_NO,
    DBWEIR_YES
} dbweir_result;

/* A source is a log of committed transactions. Each ends at a higher position than the last. */
typedef struct dbweir_source {
    void *(*open)(const dbweir_setup *setup, dbweir_error *err); /* NULL on failure. */
    /*
     * Finds the transaction that follows the position `after`, which is 0 at the start of the log.
     * Sets `*end`, and may set `*time_us`. DBWEIR_NO if there is none yet; it does not wait.
     */
    dbweir_result (*begin)(void *self, uint64_t after, uint64_t *end, int64_t *time_us,
                           dbweir_error *err);
    /*
     * Sets `op`, `table`, `before` and `after` for the next row of that transaction, or gives
     * DBWEIR_NO. The values must last until the next call, and the table unchanged until `close`.
     */
    dbweir_result (*next)(void *self, dbweir_change *row, dbweir_error *err);
    void (*close)(void *self);
} dbweir_source;

/* A piece of the job's progress, which means nothing to the sink. A NULL value removes the key. */
typedef struct dbweir_record {
    const char *key;
    const void *value;
    size_t len;
} dbweir_record;

typedef void dbweir_recall(void *context, const dbweir_record *record);

typedef struct dbweir_sink {
    void *(*open)(const dbweir_setup *setup, dbweir_error *err);
    /*
     * Comes first, and calls `recall` with the last committed record of each key. Keeping them
     * with the changes makes delivery exactly once. If this is NULL, dbweir keeps them in the
     * job's directory, and after a crash the changes of the last commit may come again.
     */
    bool (*load)(void *self, dbweir_recall *recall, void *context, dbweir_error *err);
    bool (*write)(void *self, const dbweir_change *change, dbweir_error *err); /* May buffer. */
    /* Makes all that was written durable together with the records. Never inside a transaction. */
    bool (*commit)(void *self, const dbweir_record *records, size_t count, dbweir_error *err);
    void (*close)(void *self); /* What is not committed is void. */
} dbweir_sink;

typedef struct dbweir_transform {
    void *(*open)(const dbweir_setup *setup, dbweir_error *err);
    /*
     * May replace values of one image of a row, with ones that last until the next call and fit
     * their columns. DBWEIR_NO leaves the row out. Copy, stream and verify all call it, so the same
     * row must always give the same result.
     */
    dbweir_result (*apply)(void *self, const dbweir_table *table, dbweir_value *row,
                           dbweir_error *err);
    void (*close)(void *self);
} dbweir_transform;

typedef struct dbweir_plugin {
    unsigned version; /* DBWEIR_PLUGIN_VERSION. It stays the first member in every version. */
    const dbweir_source *source; /* Those that it does not offer are NULL. */
    const dbweir_sink *sink;
    const dbweir_transform *transform;
} dbweir_plugin;

#ifdef __cplusplus
#define DBWEIR_PLUGIN                                                                              \
    extern "C" __attribute__((visibility("default"))) const dbweir_plugin dbweir_plugin_entry
#else
#define DBWEIR_PLUGIN __attribute__((visibility("default"))) const dbweir_plugin dbweir_plugin_entry
#endif

/* The last value of an option, or NULL. */
static inline const char *dbweir_option_of(const dbweir_setup *setup, const char *key)
{
    for (size_t i = setup->option_count; i--;) {
        if (strcmp(setup->options[i].key, key) == 0)
            return setup->options[i].value;
    }
    return NULL;
}

/* Fills `err`, and gives false. */
__attribute__((format(printf, 3, 4))) static inline bool
dbweir_fail(dbweir_error *err, dbweir_error_kind kind, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    err->kind = kind;
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
    return false;
}

#endif
