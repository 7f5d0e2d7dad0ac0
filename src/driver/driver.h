/*
 * All that the engine knows of an outside system. A driver fills in the tables that it can offer
 * and leaves the others NULL. `conn` is what its `connect` gave, for one thread at a time.
 */
#pragma once

#include "driver/group.h"
#include "driver/schema.h"
#include "driver/sink.h"
#include "model/selection.h"

/* Capture: the change log. */

struct capture_request {
    const struct endpoint *source;
    const struct selection *selection;
    /* Carry on after this checkpoint, whose catalogue is given. Or NULL, to go by `from`. */
    const char *checkpoint;
    const struct catalog *catalog;
    const char *from, *until;     /* As the user wrote them; either may be NULL. */
    const char *until_checkpoint; /* End once all of this has been read. */
    bool follow;                  /* At the end of the last file, wait for more. */
    uint32_t reader_id;           /* How to appear to the source; 0 picks a free one. */
    size_t memory_bytes;          /* As --memory says; 0 if it is not known. */

    /*
     * Schema history. Gives the newest stored checkpoint that `start` contains, for the caller to
     * free, and fills `catalog` with its schemas; or gives NULL. May itself be NULL.
     */
    char *(*recall)(void *context, const char *start, struct catalog *catalog);
    /* A definition to use when the source can give none, or NULL. May itself be NULL. */
    const struct table *(*suggest)(void *context, const char *db, const char *name);
    void *context;
    /* For tables whose rows do not fit the history: which to read again, and the user's DDL. */
    const struct patterns *reread;
    const char *definitions;
    /* The name under which a source that can do so keeps its log for this reader, or NULL. */
    const char *consumer;
    bool consumer_resumes;  /* The place that it has for that name wins over `from`. */
    atomic_bool *met_marks; /* Set once the log has shown a job's own transaction. May be NULL. */
};

/* What a source says of a log that it purges by itself. */
struct log_outlook {
    uint64_t bytes; /* That it has now, */
    int64_t span_s; /* and the time in which they were written. */
    bool expires;   /* The part that is asked about has been closed, and so has begun to age. */
    int64_t closed_s, kept_s;
};

struct events_output {
    bool json, bigint_strings, heartbeats;
    const struct outlet_ops *outlet;
    void *outlet_self;
};

struct capture_ops {
    /* Borrows the request until `close`. NULL on failure. */
    void *(*open)(const struct capture_request *request, struct error *err);
    /*
     * Fills an empty batch with committed changes. Returns when the batch is full or nothing more
     * is ready, and within a second even if idle. The first batch has no changes: it gives the
     * starting checkpoint and, unless the request had one, the catalogue as edits. All
     * transactions of a batch have the same origin.
     */
    bool (*read)(void *self, struct batch *out, struct error *err);
    void (*close)(void *self);
    /* Any thread may call these two, and either may be NULL. This makes `read` fail soon, */
    void (*interrupt)(void *self);
    /* and this says that the consumer will not ask again for what `checkpoint` has. */
    void (*confirm)(void *self, const char *checkpoint);

    /* The checkpoint of all that the source has committed by now. The caller frees it. */
    char *(*log_end)(void *conn, struct error *err);
    /* Fails unless this server can carry on from `checkpoint`. */
    bool (*can_resume)(void *conn, const char *checkpoint, struct error *err);
    /* Whether `checkpoint` has everything that `mark` has. */
    bool (*contains)(const char *checkpoint, const char *mark);
    /* Appends the short form that people see and can give to --from. */
    void (*put_pos)(struct buf *out, const char *checkpoint);
    /*
     * For a store, which has checkpoints only between batches. `near` is one from the same log,
     * shortly before. The first gives the mark of a pos or a set of ids; the last, `checkpoint`
     * with `txn` added. The caller frees both.
     */
    char *(*read_place)(const char *text, const char *near, struct error *err);
    bool (*has_txn)(const char *mark, const char *near, const struct txn *txn);
    char *(*advance)(const char *checkpoint, const char *near, const struct txn *txn);
    /* Of the part after `checkpoint`, or with NULL of the whole. NULL if the log is kept for us. */
    bool (*outlook)(void *conn, const char *checkpoint, struct log_outlook *out, struct error *err);
    /* Writes the raw log, an event at a time, as JSON lines or as text. */
    bool (*events)(const struct capture_request *request, const struct events_output *output,
                   struct error *err);
};

/* Describe: schemas and prechecks. */

struct server_profile {
    const char *product;  /* Such as "MySQL 8.4.2". */
    const char *identity; /* Equal for two connections only if they reach the same server. */
    bool folds_names;     /* It ignores the letter case of table names. */
    size_t max_statement_bytes;
    bool logs_cascades;
    bool rounds_quotients; /* Its = and < take a decimal with the digits that SELECT shows. */
    const char *dialect;   /* With `version`, as for a convert_target. */
    unsigned version;
};

struct table_info {
    const struct table *table;
    uint64_t rows, bytes; /* Estimates. */
    bool transactional;
};

/* The selected tables of a server, with the catalogue of their databases. */
struct inventory {
    struct catalog catalog;
    struct table_info *tables;
    size_t table_count;
};

void inventory_free(struct inventory *inventory);

struct check_request {
    const struct selection *selection;
    const struct inventory *inventory;
    bool copies, streams;
    const char *checkpoint, *from, *until;
    uint32_t reader_id;
    bool needs_marks; /* The source's log must have the progress database too. */
    /* For a target: the tables that will be written, and where progress is kept. */
    const struct name *targets;
    size_t target_count;
    const char *progress_db;
    const struct catalog *kept; /* Its tables, unless they are to be dropped and made again. */
};

struct describe_ops {
    const struct server_profile *(*profile)(void *conn);
    /* Fills a zeroed inventory, which the caller frees even on failure. */
    bool (*inventory)(void *conn, const struct selection *selection, struct inventory *out,
                      struct error *err);
    /* Fills in the estimates, which can cost more than the rest. */
    bool (*sizes)(void *conn, struct inventory *inventory, struct error *err);
    /*
     * Reads one table again into `catalog`, or removes it from there if it does not exist. With
     * `definition`, also gives the statement that creates it, or NULL.
     */
    bool (*table)(void *conn, struct name name, struct catalog *catalog,
                  struct statement **definition, struct error *err);
    /* The number that the table would give its next row; 0 if it does not say. May be NULL. */
    bool (*counter)(void *conn, struct name name, uint64_t *next, struct error *err);
    /* Appends what else runs when that name is written to: a view's query, or the triggers' text.
     * May be NULL. */
    bool (*side_effects)(void *conn, struct name name, struct buf *out, struct error *err);
    /* Problems are findings; these fail only if the server cannot be asked. */
    bool (*check_source)(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err);
    bool (*check_target)(void *conn, const struct check_request *request, struct findings *out,
                         struct error *err);
};

/* Scan: reading rows, on sources and targets alike. */

/* A stretch of a table's identity key, in the server's order. Only the rows' key cells count. */
struct key_range {
    const struct cell *after, *last; /* NULL leaves that end open. */
};

/* Rows that only the server can find. */
struct row_search {
    const struct table *table;
    /* Those that have no parent by this key; with `exactly`, none with the very same bytes. */
    const struct foreign_key *orphans_of;
    bool exactly;
    /* Or those that share a key of `as`, whose columns are the table's in other collations. */
    const struct index *key;
    const struct table *as;
};

struct scan_ops {
    /*
     * Makes later scans on `conn` see the tables exactly as of the returned checkpoint, which the
     * caller frees. Writers wait for at most `lock_timeout_s`. Tables that are not transactional
     * stay locked until one that is has been opened, so scan those first.
     */
    char *(*snapshot)(void *conn, const struct table_info *tables, size_t count,
                      unsigned lock_timeout_s, struct error *err);
    /*
     * A checkpoint that has all that earlier reads saw, and of which later reads see all, on any
     * connection. The caller frees it. Without this, every table is copied from a snapshot.
     */
    char *(*visible)(void *conn, struct error *err);
    /*
     * Adds to `out` a row with the key that comes `rows` rows past `after`, or past the start if
     * that is NULL. It adds none if the table ends sooner, or if its key cannot be cut. May be
     * NULL.
     */
    bool (*bound)(void *conn, const struct table *table, const struct cell *after, uint64_t rows,
                  struct batch *out, struct error *err);
    /*
     * Starts on the given columns of a table, which it borrows until the last `read`. Outside a
     * snapshot it sees them as at one moment. A source gets no `range` unless it has `bound`.
     */
    bool (*open)(void *conn, const struct table *table, const struct key_range *range,
                 struct error *err);
    /*
     * Appends text that starts with the count of rows, and is equal for two ranges on like servers
     * only if their rows are; or nothing, if it cannot. May be NULL, and then so may the next.
     */
    bool (*digest)(void *conn, const struct table *table, const struct key_range *range,
                   struct buf *out, struct error *err);
    /* As `bound`, for a key that is in the range. */
    bool (*bound_within)(void *conn, const struct table *table, const struct key_range *range,
                         uint64_t rows, struct batch *out, struct error *err);
    /* How many statements the server is running. May be NULL. */
    bool (*load)(void *conn, unsigned *running, struct error *err);
    bool (*open_search)(void *conn, const struct row_search *search, struct error *err);
    /* Fills an empty batch with CHANGE_READ rows; the last ends with CHANGE_COPIED. */
    bool (*read)(void *conn, struct batch *out, struct error *err);
    /* Makes a `read` on another thread fail soon. The connection is of no use afterwards. */
    void (*interrupt)(void *conn);
    bool (*has_rows)(void *conn, struct name name, bool *has_rows, struct error *err);
    /*
     * Appends to `out` the present rows that have the keys of `rows`, in any order. With `locks`,
     * they stay as they are until the connection's transaction ends. May be NULL.
     */
    bool (*look_up)(void *conn, const struct table *table, const struct cell *const *rows,
                    size_t count, bool locks, struct batch *out, struct error *err);
};

/* Dialect: SQL text. Nothing here does I/O; `conn` only tells the version, and may be NULL. */

/* What the server says of one statement. */
struct outcome {
    uint64_t rows;
    unsigned warnings;
};

enum bulk_kind {
    BULK_INSERT,
    BULK_UPDATE, /* Whole new rows; no unique key changes. */
    BULK_DELETE,
};

struct bulk {
    enum bulk_kind kind;
    const struct table *table;
    const struct cell *const *rows;
    size_t row_count;
    const bool *changed; /* For an update: the columns that differ in any row. */
    bool is_copy;        /* For an insert: many more follow, so a round trip more does not count. */
};

/* How the names in a source's statement read on the target. */
struct renamer {
    struct name (*rename)(void *context, const struct mention *mention);
    void *context;
    const struct type_rules *types; /* The user's choice of types, or NULL. */
};

struct dialect_ops {
    void (*put_name)(struct buf *out, struct name name); /* `db` or `name` may be NULL. */
    void (*put_text)(struct buf *out, const char *text, size_t len);
    void (*put_bytes)(struct buf *out, const void *bytes, size_t len);
    /* Needed only where there is no put_foreign_keys. */
    void (*put_value)(struct buf *out, const struct type *type, const struct cell *cell);
    /*
     * One statement for the first rows of `bulk`: as many as keep it near `max_bytes`, and at
     * least one. Gives their number, and in `expected` the outcome that proves it right.
     */
    size_t (*put_bulk)(void *conn, struct buf *out, const struct bulk *bulk, size_t max_bytes,
                       struct outcome *expected);
    /* One statement for one row, whatever cells or key it lacks. No `expected`: for a script. */
    void (*put_change)(struct buf *out, const struct table *table, const struct change *change,
                       struct outcome *expected);
    /*
     * Appends bytes that are equal for any two texts that an index on that many characters (0 for
     * all) finds equal. False if it cannot tell which others this one equals.
     */
    bool (*put_collation_key)(struct buf *out, const struct type *type, const struct cell *cell,
                              uint32_t prefix);
    /* The statement that turns the actions and checks of foreign keys on or off. May be NULL. */
    void (*put_foreign_keys)(struct buf *out, bool on);

    /* The statements that set a connection up for all of the above. */
    const char *row_settings;
    /* A source's DDL for this target, after the settings under which it has the same meaning. */
    void (*put_ddl)(void *conn, struct buf *out, const struct statement *statement,
                    const struct renamer *renamer);
    /*
     * A reference to the table that put_ddl would make of one with `storage`, whose source is of
     * another family; NULL if it cannot tell. May be NULL.
     */
    const struct table *(*table_to_be)(void *conn, const struct table *table,
                                       const struct type_rules *types);
    /* A source's DDL as whole lines of a script, which the database's own client passes on
     * unchanged. */
    void (*put_script_ddl)(struct buf *out, const struct statement *statement,
                           const struct renamer *renamer);
    /*
     * For a source's CREATE TABLE, ALTER TABLE or index statement whose changes have been replaced:
     * a new one that makes just those, or NULL if there can be none. May be NULL.
     */
    struct statement *(*restate)(const struct statement *statement);
    /* Creates the database if it is missing; with `alter`, gives it that default in any case. */
    void (*put_database)(void *conn, struct buf *out, const char *db, const char *collation,
                         bool alter);
    /* Renames all at once: `names` holds pairs of old and new. */
    void (*put_renames)(struct buf *out, const struct name *names, size_t pair_count);

    const char *begin_snapshot; /* Opens a transaction whose reads all see one moment. */
    const char *drop_database;  /* What comes before the name. */
    /* For our own tables: a short key, text and bytes of any size, and what ends their DDL. */
    const char *key_type, *text_type, *blob_type, *table_options;
};

/* Session: writing to a database. Foreign keys are off unless a statement turns them on. */

struct field {
    const char *bytes; /* NULL for SQL NULL; otherwise followed by a NUL. */
    size_t len;
};

struct result {
    struct arena arena;
    struct field *fields; /* Row after row. */
    size_t row_count, column_count;
};

static inline const struct field *result_row(const struct result *result, size_t row)
{
    return result->fields + row * result->column_count;
}

struct session_ops {
    /*
     * Runs statements that are separated by semicolons, and gives the outcome of each of the first
     * `count`. A statement that the data makes fail is ERROR_DRIFT.
     */
    bool (*execute)(void *conn, const struct buf *sql, struct outcome *outcomes, size_t count,
                    struct error *err);
    /* Fills a zeroed result, whose arena the caller frees. A missing table gives no rows. */
    bool (*query)(void *conn, const struct buf *sql, struct result *out, struct error *err);
    /* Runs what put_ddl wrote, and restores the settings for rows. */
    bool (*run_ddl)(void *conn, const struct buf *sql, struct error *err);
    /* Whether it failed because an object has that name already. Messages have many languages. */
    bool (*is_name_taken)(const struct error *err);
    /* Fails if the warnings of the last statement mean that it stored another value. */
    bool (*check_warnings)(void *conn, const struct table *table, unsigned expected,
                           struct error *err);
    /* Becomes the only connection that holds `name`, ending the one that does and awaiting it. */
    bool (*fence)(void *conn, const char *name, struct error *err);
    bool (*unfence)(void *conn, const char *name, struct error *err);
    bool (*is_fenced)(void *conn, const char *name, bool *is_held, struct error *err);
    /*
     * Has the server end `conn` once it has been silent for `term_s`, and waits about as long for
     * its reply. Unless `*is_held` says that `conn` has `name`, takes it if no other has.
     */
    bool (*lease)(void *conn, const char *name, unsigned term_s, bool *is_held, struct error *err);
    /*
     * Appends a statement that drops those indexes of a table that are better built after its rows,
     * and one that builds them; or neither. NULL where tables are created without them.
     */
    bool (*defer_indexes)(void *conn, const struct table *table, struct buf *drop, struct buf *add,
                          struct error *err);
    /*
     * Appends text that differs after any DDL on the table that is unsafe to run twice. NULL where
     * DDL is part of a transaction.
     */
    bool (*fingerprint)(void *conn, struct name name, bool with_rows, struct buf *out,
                        struct error *err);
};

struct driver {
    const char *name; /* Its first scheme, by which a store remembers it. */
    /* NULL on failure. Borrows the endpoint until `disconnect`, which accepts NULL. */
    void *(*connect)(const struct endpoint *endpoint, struct error *err);
    void (*disconnect)(void *conn);
    bool has_schemas; /* The URL's database holds them, and a source's database becomes one. */
    const char *path_property; /* If its URL's path names no database: the property that it is. */
    /* Whether its URLs may have this parameter, as a property of the endpoint. May be NULL. */
    bool (*takes_property)(const char *key);
    /*
     * Has the last word on a URL: it may take a path that is more than a database out of `db`, or
     * choose another driver. May be NULL.
     */
    bool (*read_path)(struct endpoint *endpoint, struct error *err);
    const struct capture_ops *capture;
    const struct describe_ops *describe;
    const struct scan_ops *scan;
    const struct dialect_ops *dialect;
    const struct convert_ops *convert;
    const struct schema_ops *schema;
    const struct session_ops *session;
    const struct sink_ops *sink;
    const struct fence_ops *fence; /* See driver/fence.h. */
    const struct group_ops *group; /* Its URL then has a prefix in place of a database. */
};
