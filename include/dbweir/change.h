/*
 * Changes, as the library's listeners and as plug-ins see them. Whatever dbweir hands out is valid
 * only during that call. Text is UTF-8 and is followed by a NUL.
 *
 * Later versions keep all that is here in its place. They may add members at the end of
 * dbweir_change and dbweir_table, so do not rely on the size of those. The other structures stand
 * in arrays or on the caller's stack, and never grow. A new constant of an enumeration reaches only
 * a program that has asked for it with an option, or a plug-in of the version that brought it.
 */
#ifndef DBWEIR_CHANGE_H
#define DBWEIR_CHANGE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum dbweir_error_kind {
    DBWEIR_ERROR_FAILED,    /* A person must act: bad data, a purged log, a missing privilege. */
    DBWEIR_ERROR_TRANSIENT, /* Trying again may help. */
    DBWEIR_ERROR_USAGE      /* An address or an option is wrong. */
} dbweir_error_kind;

typedef struct dbweir_error {
    dbweir_error_kind kind;
    char message[1536]; /* What failed, and where. */
    char hint[768];     /* What to do; may be empty. */
} dbweir_error;

/* What a column holds, and the kind of value in which that comes. */
typedef enum dbweir_type {
    DBWEIR_TYPE_INT,       /* INT. */
    DBWEIR_TYPE_UINT,      /* UINT; also BIT and YEAR. */
    DBWEIR_TYPE_DOUBLE,    /* DOUBLE; also FLOAT. From a plug-in, only a finite one. */
    DBWEIR_TYPE_DECIMAL,   /* TEXT: -12.50 */
    DBWEIR_TYPE_DATE,      /* TEXT: 2026-01-31 */
    DBWEIR_TYPE_TIME,      /* TEXT: -838:59:59.5 */
    DBWEIR_TYPE_DATETIME,  /* TEXT: 2026-01-31 08:00:00.5 */
    DBWEIR_TYPE_TIMESTAMP, /* TEXT: 2026-01-31T08:00:00.5Z */
    DBWEIR_TYPE_TEXT,      /* TEXT; also the labels of ENUM and SET, and any type not named here. */
    DBWEIR_TYPE_JSON,      /* TEXT: the document. */
    DBWEIR_TYPE_BINARY     /* BYTES; also spatial types and VECTOR. */
} dbweir_type;

typedef struct dbweir_column {
    const char *name;
    dbweir_type type;
    unsigned key; /* Its place in the key that identifies a row, from 1; 0 if it has none. */
    bool nullable;
    unsigned precision;   /* The digits of a decimal, */
    unsigned scale;       /* and those of its fraction or of a time's. */
    const char *declared; /* Such as "varchar(20)". A source plug-in need not set it. */
} dbweir_column;

typedef struct dbweir_table {
    const char *db, *name;
    const dbweir_column *columns;
    size_t column_count;
    uint64_t version; /* Within a process, equal only for equal tables: a key for caches. */
} dbweir_table;

typedef enum dbweir_kind {
    DBWEIR_NULL,
    DBWEIR_ABSENT, /* The log left the column out, which is not the same as NULL. */
    DBWEIR_INT,    /* In `i`. */
    DBWEIR_UINT,   /* In `u`. */
    DBWEIR_DOUBLE, /* In `d`. */
    DBWEIR_TEXT,   /* In `data` and `len`, as are the next two. It may hold a NUL. */
    DBWEIR_BYTES,
    DBWEIR_EDITS /* All that is known of a JSON value: a JSON list of op, path and value. */
} dbweir_kind;

typedef struct dbweir_value {
    dbweir_kind kind;
    size_t len;
    union {
        int64_t i;
        uint64_t u;
        double d;
        const char *data;
    };
} dbweir_value;

typedef enum dbweir_op {
    DBWEIR_INSERT,
    DBWEIR_UPDATE,
    DBWEIR_DELETE,
    DBWEIR_READ, /* A copied row. */
    DBWEIR_BEGIN,
    DBWEIR_COMMIT,
    DBWEIR_DDL,
    DBWEIR_STATEMENT, /* A change that was logged as text. */
    DBWEIR_HEARTBEAT
} dbweir_op;

typedef struct dbweir_change {
    dbweir_op op;
    const char *op_name; /* "insert" and so on. */
    /* For a row, else NULL. Each image that the op has holds a value for every column. */
    const dbweir_table *table;
    const dbweir_value *before, *after;
    const char *sql; /* For DDL and a statement, else NULL. */
    size_t sql_len;
    const char *txn;       /* The source's own id for the transaction. */
    const char *pos;       /* Starting here gives this transaction again, */
    const char *pos_after; /* and here the next one. */
    int64_t time_us;       /* Of the commit, since 1970. */
} dbweir_change;

#endif
