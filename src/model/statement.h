/*
 * A statement that the source logged as text, or the definition of a table, together with what
 * the layers above the parser need to know about it. A new member must be added to
 * store/codec_statement.c too, or it will not reach a target.
 */
#pragma once

#include "model/table.h"

/* What `--on-ddl` chooses by. */
enum statement_kind {
    STATEMENT_CREATE_DATABASE,
    STATEMENT_ALTER_DATABASE,
    STATEMENT_DROP_DATABASE,
    STATEMENT_CREATE_TABLE, /* For this and the next three, a MariaDB sequence is a table. */
    STATEMENT_ALTER_TABLE,
    STATEMENT_RENAME_TABLE,
    STATEMENT_DROP_TABLE,
    STATEMENT_TRUNCATE,
    STATEMENT_INDEX,   /* CREATE INDEX, DROP INDEX. */
    STATEMENT_VIEW,    /* CREATE, ALTER or DROP VIEW. */
    STATEMENT_PROGRAM, /* Triggers, routines, packages and events. */
    STATEMENT_ACCOUNT, /* Users, roles and grants. The text may hold a password's hash. */
    STATEMENT_OTHER,   /* Changes no lasting table: ANALYZE, FLUSH, temporary tables and so on. */
    STATEMENT_DML,     /* Changes rows, in statement format. */
    STATEMENT_UNKNOWN, /* Not understood. */
};

enum mention_role {
    MENTION_SUBJECT,  /* The table (or view) that is created, changed, dropped or written to. */
    MENTION_NEW_NAME, /* What the subject before it is renamed to. */
    MENTION_PARENT,   /* After REFERENCES. */
    MENTION_TEMPLATE, /* After LIKE. */
    MENTION_PARTNER,  /* Trades rows with the subject: EXCHANGE PARTITION and the like. */
    MENTION_READ,     /* Only read, or only named: a trigger's table, a sequence in a default. */
    MENTION_DATABASE, /* `name` is NULL. */
    MENTION_ENGINE,   /* For this and the next, `db` is NULL. */
    MENTION_COLLATION,
};

/* A name in the text. Replacing these spans gives the statement for another place. */
struct mention {
    enum mention_role role;
    size_t start, end;     /* Byte offsets of the whole, perhaps qualified and quoted, name. */
    const char *db, *name; /* Unquoted, qualified, and in the letter case that the server stores. */
};

/* A table that a statement made (no `before`), dropped (no `after`), changed or emptied. */
struct table_change {
    const struct table *before, *after; /* Each holds a reference. */
};

/* The settings under which the text has its meaning. */
struct statement_context {
    const char *db; /* The default database, or NULL. */
    bool mariadb;
    bool foreign; /* No target reads this dialect: only `changes` and the mentions say what it did.
                   */
    unsigned version; /* Of the server, as 80402 or 101119. */
    uint64_t sql_mode;
    unsigned lower_case_names; /* lower_case_table_names. */
    bool explicit_timestamps;  /* explicit_defaults_for_timestamp. */
    bool legacy_times;         /* MariaDB's mysql56_temporal_format=OFF. */
    bool no_foreign_key_checks;
    bool failed; /* It was logged with an error code. */
    /* The server wrote it: SHOW CREATE TABLE, or a CREATE TABLE inside a transaction. */
    bool generated;
    const char *server_collation;  /* The default for a new database; NULL if unknown. */
    const char *db_collation;      /* The default database's, where the log has it. */
    const char *utf8mb4_collation; /* default_collation_for_utf8mb4, or NULL. */
    const char *literal_charset;   /* What the server made of strings; NULL for UTF-8. */
    const char *time_zone;         /* NULL unless the statement used it. */
    int64_t time_us;               /* What NOW() gave. */
    unsigned auto_increment_step, auto_increment_offset; /* 0 unless the log has them. */
};

/* What a statement puts into the rows that a table already has. */
enum statement_fill {
    FILL_CONSTANT,  /* Or nothing. */
    FILL_CLOCK,     /* The time at which it ran. */
    FILL_ARBITRARY, /* Values that another server need not repeat, such as UUID() gives. */
};

struct statement {
    struct arena arena; /* Holds all that the statement points to, tables apart. */
    enum statement_kind kind;
    const char *sql; /* UTF-8, but for binary strings. Followed by a NUL, and may hold some. */
    size_t sql_len;
    struct statement_context context;
    struct mention *mentions; /* In the order of the text. */
    size_t mention_count;
    /* Offset of a final START TRANSACTION, with which CREATE ... SELECT is logged; else sql_len. */
    size_t body_len;
    bool keeps_columns;  /* Every table keeps its name, and its columns their names and types. */
    bool writes_unknown; /* DML that may write tables besides its subjects, as a function can. */
    struct table_change *changes; /* Filled when the statement is applied to a catalogue. */
    size_t change_count;
    enum statement_fill fill;
    const char *problem; /* Why the kind is STATEMENT_UNKNOWN. */
    void *tree;          /* The parser's own result, in the arena. */
};

/* Copies `sql` and `context`. The kind starts as STATEMENT_UNKNOWN. */
struct statement *statement_new(const char *sql, size_t len,
                                const struct statement_context *context);
void statement_free(struct statement *statement); /* Accepts NULL. */
/* Takes a reference to each table; either may be NULL. */
void statement_add_change(struct statement *statement, const struct table *before,
                          const struct table *after);
