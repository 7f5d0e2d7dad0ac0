/*
 * Oracle's DDL, and what it does to a catalogue. The dictionary, the redo and DDL files all come
 * through here, so there is one way to read a schema. Free of I/O.
 */
#pragma once

#include "driver/schema.h"

struct ddl_setting {
    const char *owner;    /* Of names that have none. */
    const char *table;    /* What the redo says that it is about, or NULL; */
    uint64_t object, scn; /* that table's id and the SCN of the commit, or 0. */
    /* Gets views, sequences and programs, and notes on what is left out. May be NULL. */
    struct definitions *definitions;
    bool verbatim;    /* Keep virtual columns, and expressions in Oracle's words. */
    bool misses_rows; /* Changes to a dropped object were left out: perhaps to a partition. */
};

struct ddl_result {
    /* The caller's. STATEMENT_UNKNOWN if it is not understood; no mentions if it has no table. */
    struct statement *statement;
    bool needs_reading;   /* Its table's definition can no longer be told from the text. */
    bool may_hide_column; /* Oracle may have added a column of its own, or put a LONG last. */
};

struct ddl_result oracle_ddl_run(const char *sql, size_t len, const struct ddl_setting *setting,
                                 struct catalog *catalog);

/* Runs one statement, and fails if it is not understood. */
bool oracle_ddl_define(const char *owner, const char *sql, size_t len, struct catalog *catalog,
                       struct error *err);

/* A file as SQL*Plus reads it. */
struct ddl_script {
    const char *at, *end;
};

/* Gives the next statement, without what ends it. False at the end. */
bool oracle_script_next(struct ddl_script *script, const char **sql, size_t *len);
