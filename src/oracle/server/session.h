/* A connection to Oracle, with the settings under which its text is read. One thread at a time. */
#pragma once

#include "oracle/server/odbc.h"
#include "oracle/server/settings.h"
#include "oracle/value/stored.h"

struct oracle {
    const struct endpoint *endpoint;
    struct odbc *odbc;
    struct arena arena;
    struct server_profile profile;
    uint64_t numbers[ORACLE_NUMBER_COUNT];
    unsigned release;                    /* 10, 11, 12, 19 and so on. */
    uint64_t dbid, resetlogs, container; /* As in a position. */
    bool is_standby;
    const char *pdb;   /* The container that has the tables; NULL outside a CDB. */
    bool is_in_pdb;    /* A mining session that is, lets Oracle choose the logs. */
    const char *views; /* "DBA", or "ALL" if the account cannot read those. */
    int zone_minutes;  /* Of the server's clock. */
    struct stored_setting setting;

    /* For scan.c. */
    uint64_t snapshot_scn;
    const struct table *scanned;
    struct odbc_rows *rows;
};

enum oracle_use {
    ORACLE_FOR_TABLES,
    ORACLE_FOR_MINING, /* From the root, if there is one and it is open to the account. */
};

struct oracle *oracle_open(const struct endpoint *endpoint, enum oracle_use use, struct error *err);
void oracle_close(struct oracle *oracle); /* Accepts NULL. */

/* The formats are those of queries.h. A failure has been through oracle_classify. */
void oracle_format(const struct oracle *oracle, struct buf *out, const char *format, ...);
bool oracle_run(struct oracle *oracle, struct error *err, const char *format, ...);
/* Empties the result, which may be zeroed or used, and fills it. */
bool oracle_select(struct oracle *oracle, struct result *out, struct error *err, const char *format,
                   ...);

/* NULL counts as empty and as 0. */
static inline const char *field_text(const struct field *field)
{
    return field->bytes ? field->bytes : "";
}

static inline uint64_t field_number(const struct field *field)
{
    return strtoull(field_text(field), NULL, 10);
}

static inline bool field_is(const struct field *field, const char *text)
{
    return strcmp(field_text(field), text) == 0;
}
