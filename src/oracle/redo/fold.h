/*
 * Turns the records of a committed transaction into changes: those that were undone are left out,
 * and the rows that one statement writes for its LOBs become one change. Free of I/O.
 */
#pragma once

#include "oracle/redo/lob.h"
#include "oracle/redo/sql_redo.h"
#include "oracle/redo/tables.h"
#include "oracle/redo/undo.h"

struct folded {
    const struct redo_layout *layout; /* NULL at the end of the transaction. */
    struct record first;              /* With the ROWID, if any of its records has that. */
    struct redo_statement statement;
};

/* Zero all but the first two. */
struct fold {
    struct redo_tables *tables;
    const struct stored_setting *setting;

    struct record_reader reader;
    struct undo_log undo;
    bool surveys; /* This reading only looks for what is undone. */
    struct arena scratch;
    bool has_locator;      /* A row without text has said that work on a LOB begins, */
    struct record locator; /* and this was it. */
};

bool fold_begin(struct fold *fold, const struct buffer *buffer, const struct transaction *txn,
                struct error *err);
/* The change's cells are in `arena`. */
bool fold_next(struct fold *fold, struct arena *arena, struct folded *out, struct error *err);
void fold_free(struct fold *fold);
