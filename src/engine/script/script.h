/* What the scripts of `--format sql` and of `--undo` have in common. */
#pragma once

#include "driver/driver.h"

/* The state of the connection that will run the script. Zero all but `dialect`. */
struct script {
    const struct dialect_ops *dialect;
    bool set_for_rows, in_transaction, foreign_keys;
};

/* Appends whatever has to come before a row's statement: settings, and BEGIN. */
void script_prepare_row(struct script *script, bool foreign_keys, struct buf *out);
/* The same before DDL, which brings settings of its own. */
void script_prepare_ddl(struct script *script, struct buf *out);
/* Ends the transaction, if one is open. */
void script_commit(struct script *script, struct buf *out);

/* Fails if the names of the table's columns are not known. */
bool script_put_row(const struct script *script, const struct change *change, struct buf *out,
                    struct error *err);
/* A comment line with the place, id and time of a transaction. */
void script_put_label(const char *prefix, const struct txn *txn, struct buf *out);
/* Starts an error that says where the statement is, `why` it stops the script, and its text. */
void script_refuse(const struct change *change, const char *why, struct error *err);
