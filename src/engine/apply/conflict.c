#include "engine/apply/conflict.h"

#include "base/log.h"
#include "engine/loop/pair.h"
#include "engine/rows.h"
#include "model/value.h"

struct name conflict_table(const struct job *job)
{
    return (struct name){job->spec->progress_db, OWN_PREFIX "_conflicts"};
}

bool conflict_prepare(struct job *job, struct error *err)
{
    const struct dialect_ops *dialect = job->to->dialect;
    const char *key = dialect->key_type, *text = dialect->text_type;
    if (job->spec->on_drift != DRIFT_STOP || job->spec->pair)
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
    const struct table *table = self->table;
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

/* `source` and `target` are as the user gave them, whichever way the change was going. */
static void record(const struct settlement *self, const struct change *change,
                   const struct cell *current, const char *problem, bool wins)
{
    static atomic_uint_fast64_t last; /* The process has its epoch to itself. */
    const struct job *job = self->job;
    const struct table *table = self->table;
    const struct cell *row = change->before ? change->before : change->after;
    bool back = job->spec->runs_back, is_open = job->spec->pair && table->identity && change->txn;
    struct buf key = {0}, packed = {0};
    value_describe_key(&key, table, row);
    if (is_open) {
        value_pack_key(&packed, table, row);
        job->spec->pair->recorded[back] = true;
    }
    char *rows[] = {describe_row(table, change->after), describe_row(table, current)};
    writer_add(self->writer,
               is_open ? "INSERT INTO %t VALUES (%q, %u, %u, %q, %q, %q, %q, %q, %q, %q, %q, %b)"
                       : "INSERT INTO %t VALUES (%q, %u, %u, %q, %q, %q, %q, %q, %q, %q, %q, NULL)",
               conflict_table(job), job->spec->name, job->progress.epoch, (uint64_t)++last,
               table->db, table->name, buf_text(&key), change->txn ? change->txn->pos : NULL,
               problem, wins != back ? "source" : "target", rows[back], rows[!back], &packed);
    log_warn_once("%s.%s has rows that are not as the log expects: recording each in %s.%s on %s",
                  table->db, table->name, conflict_table(job).db, conflict_table(job).name,
                  job->spec->target.display);
    free(rows[0]);
    free(rows[1]);
    buf_free(&key);
    buf_free(&packed);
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
    const struct table *table = self->table;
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

static bool same_rows(const struct table *table, const struct cell *a, const struct cell *b)
{
    for (size_t i = 0; a && b && i < table->column_count; i++) {
        if (!table->columns[i].generated && !value_equal(&table->columns[i].type, &a[i], &b[i]))
            return false;
    }
    return !a == !b;
}

/* NULL is the lowest. */
static int compare_versions(const struct type *type, const struct cell *a, const struct cell *b)
{
    if (a->state != CELL_VALUE || b->state != CELL_VALUE)
        return (a->state == CELL_VALUE) - (b->state == CELL_VALUE);
    if (type->kind == TYPE_INT || type->kind == TYPE_TIMESTAMP)
        return (a->i > b->i) - (a->i < b->i);
    return (a->u > b->u) - (a->u < b->u);
}

/* For a change that keeps its key. A deleted row has no version, so by versions a delete wins. */
static bool settle_row(struct settlement *self, const struct change *change,
                       const struct cell *current, struct error *err)
{
    const struct table *table = self->table;
    if (same_rows(table, change->before, current)) {
        self->changes[self->change_count++] = *change;
        return true;
    }
    const struct conflict_rule *rule = pair_rule(self->job->spec, name_of(table));
    int at;
    if (!pair_find_version(rule, table, &at, err))
        return false;
    int order = at < 0           ? 0
                : !change->after ? 1
                : !current
                    ? -1
                    : compare_versions(&table->columns[at].type, &change->after[at], &current[at]);
    bool wins = order ? order > 0 : pair_leaves_home(self->job->spec, rule);
    record(self, change, current,
           !current         ? "missing"
           : change->before ? "changed"
                            : "present",
           wins);
    if (wins)
        replace(self, change, current);
    return true;
}

/* A change of key that meets a conflict counts as a delete and an insert. */
static bool settle_two_way(struct settlement *self, const struct change *change, struct error *err)
{
    const struct table *table = self->table;
    const struct cell *current, *occupant;
    if (!find(self, change->before ? change->before : change->after, &current, err))
        return false;
    if (!change->before || !change->after || row_has_same_key(table, change->before, change->after))
        return settle_row(self, change, current, err);
    if (!find(self, change->after, &occupant, err))
        return false;
    /* By their collation, the two keys may be one. */
    if (occupant ? same_rows(table, current, occupant) : same_rows(table, change->before, current))
        return settle_row(self, change, current, err);
    if (self->cascades)
        return error_set(err, ERROR_DRIFT, "a change of key that cascades has met a conflict");
    struct change old = *change, new = *change;
    old.kind = CHANGE_DELETE;
    new.kind = CHANGE_INSERT;
    old.after = new.before = NULL;
    old.flags |= CHANGE_NO_CASCADE;
    return settle_row(self, &old, current, err) && settle_row(self, &new, occupant, err);
}

bool conflict_repair(struct job *job, const struct table *table, const struct cell *wanted,
                     const struct cell *current, struct error *err)
{
    struct settlement self = {job, &job->writer, table};
    struct change change = {.table = table, .before = current, .after = wanted};
    record(&self, &change, current, "unequal", true);
    replace(&self, &change, current);
    return writer_run_change(&job->writer, table, self.changes, err) ||
           error_wrap(err, "make a row of %s.%s equal after a conflict", table->db, table->name);
}

bool conflict_settle(struct settlement *self, const struct change *change, struct error *err)
{
    if (self->job->spec->pair && self->table->identity)
        return settle_two_way(self, change, err);
    if (change->txn && self->job->spec->on_drift != DRIFT_STOP)
        return settle_drift(self, change, err);
    self->changes[self->change_count++] = *change;
    return true;
}
