/*
 * The text of SQL_REDO, with its pieces joined. Free of I/O.
 *
 *     insert into "S"."T"("A","B") values ('1',NULL)
 *     update "S"."T" [a] set [a.]"B" = 'x' [where "A" = '1' and "B" IS NULL and ROWID = '...']
 *     delete from "S"."T" [a] [where ...]
 *     [DECLARE ... BEGIN] select "B" into loc_c from "S"."T" where ... for update;
 *     buf_c := 'text'; dbms_lob.write(loc_c, amount, offset, buf_c);
 *     dbms_lob.trim(loc_c, length);
 *     e_len := amount; dbms_lob.erase(loc_c, e_len, offset);
 */
#pragma once

#include "base/error.h"
#include "oracle/redo/layout.h"
#include "oracle/redo/row.h"
#include "oracle/value/stored.h"

/* How a statement gave a column its new value. */
enum assignment {
    ASSIGNED_NOT,
    ASSIGNED_VALUE,
    ASSIGNED_EMPTY,   /* EMPTY_CLOB() or EMPTY_BLOB(), which writes may follow. */
    ASSIGNED_UNKNOWN, /* The text does not have the value, and the cell is absent. */
};

struct redo_input {
    const struct redo_layout *layout;
    const struct stored_setting *setting;
    const char *text;
    size_t len;
    uint32_t code, status;
    struct arena *arena; /* Gets all that the result points to. */
};

struct redo_statement {
    /* A cell for each column, or NULL. An update's after image is its before image with the SET. */
    struct cell *before, *after;
    uint8_t *assigned; /* For each column, if the table has LOBs. */
    bool by_number;    /* It has names such as "COL 3". */
    bool unknown_name; /* Why it failed, if it did. */
    /* For work on a LOB. A row with no locator has no `before`, and -1 here. */
    int column;
    uint64_t offset, amount; /* The first is from 1; a trim's length is the second. */
    struct cell data;        /* It may point into the input. */
    bool data_is_bytes;
};

bool sql_redo_parse(const struct redo_input *input, struct redo_statement *out, struct error *err);
