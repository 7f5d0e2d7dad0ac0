/*
 * MySQL's JSON values: from the log or from SELECT into cells (see model/json.h), and from cells
 * into SQL. Nothing here does I/O, and any bytes are safe as input.
 *
 * A cell's text is what SELECT prints, except where that is no valid JSON in UTF-8. MySQL 5.7 can
 * print raw control characters and lone surrogates; both are escaped here.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "model/cell.h"

/* Working memory, for one thread at a time. A zeroed one is ready. */
struct json_scratch {
    /* Set it for a source before MySQL 8.0.4, which prints the double 100.0 as 100. */
    bool whole_doubles_bare;

    struct buf text, edits, retypes, spare, path;
    struct arena arena;
};

void json_scratch_free(struct json_scratch *scratch);

/* Makes a cell, in `arena`, from a document as the log holds it. */
bool json_decode(struct json_scratch *scratch, const uint8_t *binary, size_t len,
                 struct arena *arena, struct cell *out, struct error *err);

/*
 * Makes a cell from the diffs of a PARTIAL_UPDATE_ROWS event; no diffs means no change. It is a
 * CELL_VALUE with the whole new text, or a CELL_PARTIAL if `old_binary` is NULL.
 */
bool json_decode_partial(struct json_scratch *scratch, const uint8_t *old_binary, size_t old_len,
                         const uint8_t *diffs, size_t diffs_len, struct arena *arena,
                         struct cell *out, struct error *err);

enum {
    JSON_FIRST_TYPED_VERSION = 80014 /* A table in a subquery may refer to the outer row. */
};

/*
 * Appends an expression for a select list, which tells json_from_text what the column's text does
 * not. It is NULL for most documents. It needs a group_concat_max_len of about 30 bytes for each
 * scalar, and json_from_text refuses a result that was cut short. `server_version` reads as 80402.
 *
 * Before MySQL 8.0.14 it is always NULL. Then dates and binary values are taken for strings, and
 * numbers for what their text suggests: the text is kept, but not every JSON_TYPE.
 */
void json_put_type_query(const char *quoted_column, unsigned server_version, struct buf *out);

/*
 * Makes the cell that json_decode would, from what SELECT gives for the column and for the
 * expression above. `types` is NULL where the server gave NULL.
 */
bool json_from_text(struct json_scratch *scratch, const char *text, size_t len, const char *types,
                    size_t types_len, struct arena *arena, struct cell *out, struct error *err);

enum {
    JSON_SQL_MAX_TABLES = 1000
};

/*
 * Appends an expression that gives a JSON column the cell's document; only for a CELL_PARTIAL does
 * it use `quoted_column`. The connection needs SET NAMES binary, the time zone +00:00, and an
 * sql_mode that lacks NO_BACKSLASH_ESCAPES and accepts the dates in the document.
 *
 * A scalar that came from a TIMESTAMP, BIT, BINARY or BLOB column needs a JSON_TABLE, which holds
 * about 100 KB of the server's memory until the statement ends. The result counts them: end a
 * statement once it has a few hundred.
 *
 * A few scalars keep their text, but become strings (a TIMESTAMP, a DATETIME):
 *   - those above on 5.7, and past the first JSON_SQL_MAX_TABLES of a cell;
 *   - binary values of any other type but VARBINARY;
 *   - a TIME of 632 hours or more, except on a server as new as 9.6.
 * A negative decimal with 81 fraction digits, the most there can be, keeps 72.
 * MySQL 5.7 refuses a retype under the empty key, and diffs that change kind over 50 times.
 */
size_t json_put_sql(const struct cell *cell, const char *quoted_column, struct buf *out);

/* Appends the diffs for people to read, as JSON_REMOVE(JSON_REPLACE(column, '$.k', "v"), '$.a'). */
void json_put_diff_calls(const struct cell *cell, const char *column, struct buf *out);
