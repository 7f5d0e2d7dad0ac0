/*
 * MySQL's JSON values: from the log or from SELECT into cells (see model/json.h), and from cells
 * into SQL. Nothing here does I/O, and any bytes are safe as input.
 */
#pragma once

#include "base/arena.h"
#include "base/buf.h"
#include "base/error.h"
#include "model/cell.h"

/* Working memory, for one thread at a time. A zeroed one is ready. */
struct json_scratch {
    bool whole_doubles_bare; /* Print 100 and not 100.0, as MySQL 5.7.20 does. */
    struct buf text, edits;
};

void json_scratch_free(struct json_scratch *scratch);

bool json_decode(struct json_scratch *scratch, const uint8_t *binary, size_t len,
                 struct arena *arena, struct cell *out, struct error *err);
bool json_decode_partial(struct json_scratch *scratch, const uint8_t *old_binary, size_t old_len,
                         const uint8_t *diffs, size_t diffs_len, struct arena *arena,
                         struct cell *out, struct error *err);
void json_put_sql(const struct cell *cell, const char *quoted_column, struct buf *out);
void json_put_diff_calls(const struct cell *cell, const char *column, struct buf *out);
void json_put_type_query(const char *quoted_column, unsigned server_version, struct buf *out);
bool json_from_text(struct json_scratch *scratch, const char *text, size_t len, const char *types,
                    size_t types_len, struct arena *arena, struct cell *out, struct error *err);
