#include "engine/apply/conflict.h"

#include "base/log.h"
#include "model/value.h"

static struct name conflict_table(const struct job *job)
{
    return (struct name){job->spec->progress_db, OWN_PREFIX "_conflicts"};
}

bool conflict_prepare(struct job *job, struct error *err)
{
    const struct dialect_ops *dialect = job->to->dialect;
    const char *key = dialect->key_type, *text = dialect->text_type;
    if (job->spec->on_drift != DRIFT_STOP)
        writer_add(&job->writer,
                   "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, epoch BIGINT NOT NULL, "
                   "seq BIGINT NOT NULL, db %s NOT NULL, name %s NOT NULL, row_key %s NOT NULL, "
                   "pos %s, problem %s NOT NULL, kept %s NOT NULL, source_row %s, target_row %s, "
                   "open_key %s, PRIMARY KEY (job, epoch, seq))%s",
                   conflict_table(job), key, key, key, text, text, key, key, text, text,
                   dialect->blob_type, dialect->table_options);
    return writer_flush(&job->writer, err);
}

void settlement_free(struct settlement *settlement)
{
    batch_unref(settlement->found);
}

/* The target's row with the key of `row`, or NULL. Where it cannot be read, it has only that key.
 */
static bool find(struct settlement *self, const struct cell *row, const struct cell **current,
                 struct error *err)
{
    const struct table *table = self->binding->table;
    const struct scan_ops *scan = self->job->to->scan;
    self->found = self->found ? self->found : batch_new();
    *current = NULL;
    if (scan->look_up && table_row_has_key(table, row)) {
        size_t at = self->found->change_count;
        if (!writer_flush(self->writer, err) ||
            !scan->look_up(self->writer->conn, table, &row, 1, true, self->found, err))
            return false;
        *current = at < self->found->change_count ? self->found->changes[at].after : NULL;
        return true;
    }
    bool found;
    if (!writer_find_row(self->writer, table, row, &found, err))
        return false;
    struct cell *cells = arena_alloc(&self->found->arena, table->column_count * sizeof *cells);
    for (size_t i = 0; i < table->column_count; i++)
        cells[i] = (struct cell){.state = CELL_ABSENT};
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++)
        cells[table->identity->parts[i].column] = row[table->identity->parts[i].column];
    *current = found ? cells : NULL;
    return true;
}

/* NULL for no row. The caller frees it. */
static char *describe_row(const struct table *table, const struct cell *row)
{
    struct buf text = {0};
    for (size_t i = 0; row && i < table->column_count; i++) {
        if (row[i].state == CELL_ABSENT)
            continue;
        buf_printf(&text, "%s%s=", text.len ? " " : "", table->columns[i].name);
        value_describe(&text, &table->columns[i].type, &row[i], SIZE_MAX / 2);
    }
    return row ? buf_take(&text) : NULL;
}

static void record(const struct settlement *self, const struct change *change,
                   const struct cell *current, const char *problem, bool source_wins)
{
    static atomic_uint_fast64_t last; /* The process has its epoch to itself. */
    const struct job *job = self->job;
    const struct table *table = self->binding->table;
    struct buf key = {0};
    value_describe_key(&key, table, change->before ? change->before : change->after);
    char *rows[] = {describe_row(table, change->after), describe_row(table, current)};
    writer_add(self->writer,
               "INSERT INTO %t VALUES (%q, %u, %u, %q, %q, %q, %q, %q, %q, %q, %q, NULL)",
               conflict_table(job), job->spec->name, job->progress.epoch, (uint64_t)++last,
               table->db, table->name, buf_text(&key), change->txn->pos, problem,
               source_wins ? "source" : "target", rows[0], rows[1]);
    log_warn_once("%s.%s has rows that are not as the log expects: recording each in %s.%s",
                  table->db, table->name, conflict_table(job).db, conflict_table(job).name);
    free(rows[0]);
    free(rows[1]);
    buf_free(&key);
}

/* Has `current` become the new row of `change`. Either may be NULL. */
static void replace(struct settlement *self, const struct change *change,
                    const struct cell *current)
{
    if (!current && !change->after)
        return;
    struct change *made = &self->changes[self->change_count++];
    *made = *change;
    made->before = current;
    made->kind = !current ? CHANGE_INSERT : change->after ? CHANGE_UPDATE : CHANGE_DELETE;
}

static bool settle_drift(struct settlement *self, const struct change *change, struct error *err)
{
    const struct table *table = self->binding->table;
    const struct cell *current = NULL;
    if ((change->before || table_row_has_key(table, change->after)) &&
        !find(self, change->before ? change->before : change->after, &current, err))
        return false;
    if (!current == !change->before) {
        self->changes[self->change_count++] = *change;
        return true;
    }
    bool overwrites = self->job->spec->on_drift == DRIFT_OVERWRITE;
    if (overwrites && change->after && change->flags & CHANGE_PARTIAL)
        return error_set(err, ERROR_DRIFT,
                         "the target %s, and the log has too little of it to overwrite",
                         current ? "already has such a row" : "has no such row");
    /* The row may be missing because it already has its new key. */
    if (overwrites && change->before && change->after && table->identity &&
        !find(self, change->after, &current, err))
        return false;
    record(self, change, current, change->before ? "missing" : "present", overwrites);
    if (overwrites)
        replace(self, change, current);
    return true;
}

bool conflict_settle(struct settlement *self, const struct change *change, struct error *err)
{
    if (change->txn && self->job->spec->on_drift != DRIFT_STOP)
        return settle_drift(self, change, err);
    self->changes[self->change_count++] = *change;
    return true;
}
