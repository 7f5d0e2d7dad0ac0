#include "engine/script/script.h"

#include "base/log.h"
#include "model/datetime.h"

enum {
    SHOWN_SQL_BYTES = 200
};

static void set_foreign_keys(struct script *script, bool on, struct buf *out)
{
    script->dialect->put_foreign_keys(out, on);
    buf_str(out, ";\n");
    script->foreign_keys = on;
}

void script_prepare_row(struct script *script, bool foreign_keys, struct buf *out)
{
    if (!script->set_for_rows) {
        buf_printf(out, "%s;\n", script->dialect->row_settings);
        script->set_for_rows = true;
        script->foreign_keys = false;
    }
    if (script->foreign_keys != foreign_keys)
        set_foreign_keys(script, foreign_keys, out);
    if (!script->in_transaction)
        buf_str(out, "BEGIN;\n");
    script->in_transaction = true;
}

void script_prepare_ddl(struct script *script, struct buf *out)
{
    script_commit(script, out);
    set_foreign_keys(script, false, out);
    script->set_for_rows = false;
}

void script_commit(struct script *script, struct buf *out)
{
    if (script->in_transaction)
        buf_str(out, "COMMIT;\n");
    script->in_transaction = false;
}

bool script_put_row(const struct script *script, const struct change *change, struct buf *out,
                    struct error *err)
{
    const struct table *table = change->table;
    if (table->guessed && strcmp(table->columns[0].name, "@1") == 0) {
        error_format(err, ERROR_UNSUPPORTED, "%s: the column names of %s.%s are not known",
                     change->txn->pos, table->db, table->name);
        return error_hint(err, "give its CREATE TABLE with --define FILE, or --exclude it");
    }
    script->dialect->put_change(out, table, change, NULL);
    buf_str(out, ";\n");
    return true;
}

void script_put_label(const char *prefix, const struct txn *txn, struct buf *out)
{
    buf_printf(out, "-- %s", prefix);
    log_put_printable(out, txn->pos, strlen(txn->pos));
    buf_char(out, ' ');
    buf_end(out, datetime_put_rfc3339(buf_reserve(out, DATETIME_MAX_LEN), txn->time_us, 6));
    if (strcmp(txn->id, txn->pos) != 0) {
        buf_char(out, ' ');
        log_put_printable(out, txn->id, strlen(txn->id));
    }
    buf_char(out, '\n');
}

void script_refuse(const struct change *change, const char *why, struct error *err)
{
    const char *problem = change->statement->problem;
    error_format(err, ERROR_UNSUPPORTED, "%s: %s%s%s: %.*s", change->txn->pos, why,
                 problem ? ": " : "", problem ? problem : "", SHOWN_SQL_BYTES,
                 change->statement->sql);
}
