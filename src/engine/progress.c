#include "engine/progress.h"

#include "base/clock.h"
#include "engine/lease/lease.h"

enum {
    FORMAT_VERSION = 1,
    FIRST_EPOCHS = 1 << 22, /* Half of what copy/pending.c has room for. */
    LEDGER_ROWS = 500,      /* Then they are folded into the low-water checkpoint. */
};

#define OWN(table) ((struct name){progress->db, OWN_PREFIX "_" table})

static void free_record(struct job_table *table)
{
    free(table->read_at);
    free(table->deferred);
    buf_free(&table->held);
    buf_free(&table->stale);
}

void progress_free(struct progress *progress)
{
    for (size_t i = 0; i < progress->tables.count; i++)
        free_record(progress->tables.entries[i].value);
    map_free(&progress->tables);
    catalog_free(&progress->catalog);
    arena_free(&progress->arena);
    void *owned[] = {progress->mapping,    progress->checkpoint,         progress->parked,
                     progress->intent.txn, progress->intent.fingerprint, progress->dirty,
                     progress->added};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    *progress = (struct progress){progress->writer, progress->db, progress->job,
                                  .origin = progress->origin};
}

struct job_table *progress_find(const struct progress *progress, struct name target)
{
    struct job_table *table = map_get_named(&progress->tables, target.db, target.name);
    return table && table->state != TABLE_GONE ? table : NULL;
}

void progress_set_state(struct progress *progress, struct job_table *table, enum table_state state)
{
    table->state = state;
    if (!table->dirty)
        *ARRAY_PUSH(progress->dirty, progress->dirty_count) = table;
    table->dirty = true;
}

static struct name keep_name(struct arena *arena, struct name name)
{
    return (struct name){arena_strdup(arena, name.db), arena_strdup(arena, name.name)};
}

static struct job_table *make_record(struct progress *progress, struct name target,
                                     struct name source)
{
    void **slot = map_slot_named(&progress->tables, target.db, target.name);
    if (!*slot)
        *slot = arena_zalloc(&progress->arena, sizeof(struct job_table));
    struct job_table *table = *slot;
    free_record(table);
    *table = (struct job_table){keep_name(&progress->arena, target),
                                keep_name(&progress->arena, source), .dirty = table->dirty};
    return table;
}

struct job_table *progress_put(struct progress *progress, struct name target, struct name source,
                               enum table_state state)
{
    struct job_table *table = make_record(progress, target, source);
    progress_set_state(progress, table, state);
    return table;
}

static uint64_t number(const struct field *field)
{
    return field->bytes ? strtoull(field->bytes, NULL, 10) : 0;
}

static bool read_version(struct progress *progress, const struct field *row, struct error *err)
{
    progress->exists = true;
    if (number(row) <= FORMAT_VERSION)
        return true;
    error_format(err, ERROR_UNSUPPORTED,
                 "the progress of job %s has format %s, and this dbweir knows up to %d",
                 progress->job, row->bytes, FORMAT_VERSION);
    return error_hint(err, "use the newer dbweir that wrote it");
}

static bool read_job(struct progress *progress, const struct field *row, struct error *err)
{
    (void)err;
    progress->epoch = number(&row[0]);
    progress->mapping = mem_strdup(row[1].bytes);
    progress->checkpoint = mem_strdup(row[2].bytes);
    progress->sequence = number(&row[3]);
    progress->must_copy = number(&row[4]);
    progress->adopts = number(&row[5]);
    progress->parked = mem_strdup(row[6].bytes);
    progress->intent =
        (struct intent){mem_strdup(row[7].bytes), number(&row[8]), mem_strdup(row[9].bytes)};
    progress->added = mem_strdup(row[10].bytes);
    return true;
}

static bool read_ledger(struct progress *progress, const struct field *row, struct error *err)
{
    (void)err;
    progress->sequence = number(&row[0]);
    mem_replace(&progress->checkpoint, row[1].bytes);
    return true;
}

static bool read_table(struct progress *progress, const struct field *row, struct error *err)
{
    struct job_table *table = make_record(progress, (struct name){row[0].bytes, row[1].bytes},
                                          (struct name){row[2].bytes, row[3].bytes});
    table->state = (enum table_state)number(&row[4]);
    table->created = number(&row[5]);
    table->read_at = mem_strdup(row[6].bytes);
    table->holds = row[7].bytes != NULL;
    if (table->holds)
        buf_add(&table->held, row[7].bytes, row[7].len);
    table->needs_snapshot = number(&row[8]);
    table->deferred = mem_strdup(row[9].bytes);
    table->index_count = number(&row[10]);
    if (row[11].len)
        buf_add(&table->stale, row[11].bytes, row[11].len);
    return table->state <= TABLE_LOADING ||
           error_set(err, ERROR_CORRUPT, "the target's record of %s.%s is damaged", row[0].bytes,
                     row[1].bytes);
}

static bool read_definition(struct progress *progress, const struct field *row, struct error *err)
{
    return catalog_edit_replay(&progress->catalog, row[0].bytes, row[1].len ? row[1].bytes : NULL,
                               row[2].bytes, row[2].len) ||
           error_set(err, ERROR_CORRUPT, "the target's copy of the schema of %s.%s is damaged",
                     row[0].bytes, row[1].bytes);
}

bool progress_load(struct progress *progress, struct error *err)
{
    const struct {
        const char *columns;
        struct name table;
        const char *order;
        bool (*read)(struct progress *progress, const struct field *row, struct error *err);
    } parts[] = {
        {"version", OWN("jobs"), "", read_version},
        {"epoch, mapping, checkpoint, ledger_seq, must_copy, adopts, parked, ddl_txn, ddl_step, "
         "ddl_fingerprint, added",
         OWN("jobs"), "", read_job},
        {"seq, checkpoint", OWN("ledger"), " ORDER BY seq DESC LIMIT 1", read_ledger},
        {"db, name, source_db, source_name, state, created, read_at, held, needs_snapshot, "
         "deferred, index_count, stale",
         OWN("tables"), "", read_table},
        {"db, name, definition", OWN("catalog"), "", read_definition},
    };
    progress_free(progress);
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(parts) && (!i || progress->exists); i++) {
        struct result rows = {0};
        writer_add(progress->writer, "SELECT %s FROM %t WHERE job = %q%s", parts[i].columns,
                   parts[i].table, progress->job, parts[i].order);
        ok = writer_query(progress->writer, &rows, err);
        for (size_t row = 0; ok && row < rows.row_count; row++)
            ok = parts[i].read(progress, result_row(&rows, row), err);
        arena_free(&rows.arena);
    }
    return ok;
}

static void add_tables(struct progress *progress)
{
    struct writer *writer = progress->writer;
    const struct dialect_ops *dialect = writer->driver->dialect;
    const char *key = dialect->key_type, *blob = dialect->blob_type, *text = dialect->text_type,
               *options = dialect->table_options;
    dialect->put_database(writer->conn, writer_add(writer, ""), progress->db, NULL, false);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, worker INT NOT NULL, epoch BIGINT "
               "NOT NULL, "
               "commits BIGINT NOT NULL, mark %s, PRIMARY KEY (job, worker))%s",
               OWN("slots"), key, text, options);
    writer_add(
        writer,
        "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, seq BIGINT NOT NULL, worker INT NOT NULL, "
        "checkpoint %s NOT NULL, PRIMARY KEY (job, seq))%s",
        OWN("ledger"), key, text, options);
    writer_add(
        writer,
        "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, part BIGINT NOT NULL, units %s NOT NULL, "
        "round_end %s NOT NULL, PRIMARY KEY (job, part))%s",
        OWN("parts"), key, blob, text, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, db %s NOT NULL, name %s NOT NULL, "
               "source_db %s NOT NULL, source_name %s NOT NULL, state INT NOT NULL, created INT "
               "NOT NULL, read_at %s, held %s, needs_snapshot INT, deferred %s, index_count INT, "
               "stale %s, PRIMARY KEY (job, db, name))%s",
               OWN("tables"), key, key, key, key, key, text, blob, text, blob, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, db %s NOT NULL, name %s NOT NULL, "
               "chunk BIGINT NOT NULL, row_count BIGINT NOT NULL, bounds %s NOT NULL, PRIMARY KEY "
               "(job, db, name, chunk))%s",
               OWN("chunks"), key, key, key, blob, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, db %s NOT NULL, name %s NOT NULL, "
               "seq BIGINT NOT NULL, changes %s NOT NULL, PRIMARY KEY (job, db, name, seq))%s",
               OWN("pending"), key, key, key, blob, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, db %s NOT NULL, name %s NOT NULL, "
               "definition %s NOT NULL, PRIMARY KEY (job, db, name))%s",
               OWN("catalog"), key, key, key, blob, options);
    writer_add(writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL PRIMARY KEY, version INT NOT NULL, "
               "epoch BIGINT NOT NULL, mapping %s NOT NULL, checkpoint %s, ledger_seq BIGINT, "
               "must_copy INT, adopts INT, parked %s, "
               "ddl_txn %s, ddl_step BIGINT, ddl_fingerprint %s, added %s)%s",
               OWN("jobs"), key, text, text, text, text, text, text, options);
}

/* In one round trip. `*is_ours` is false if another process has made the job since it was sought.
 */
static bool create_job(struct progress *progress, const char *mapping, bool *is_ours,
                       struct error *err)
{
    struct writer *writer = progress->writer;
    const struct name leftovers[] = {OWN("slots"),  OWN("ledger"),  OWN("parts"),  OWN("tables"),
                                     OWN("chunks"), OWN("pending"), OWN("catalog")};
    /* A frozen owner of a removed job by this name must not find its own epoch here. */
    uint64_t epoch = 1 + (uint64_t)clock_wall_us() % FIRST_EPOCHS;
    add_tables(progress);
    writer_add(writer, "BEGIN");
    writer_add(writer, "INSERT INTO %t (job, version, epoch, mapping) VALUES (%q, %u, %u, %q)",
               OWN("jobs"), progress->job, (uint64_t)FORMAT_VERSION, epoch, mapping);
    for (size_t i = 0; i < COUNT_OF(leftovers); i++)
        writer_add(writer, "DELETE FROM %t WHERE job = %q", leftovers[i], progress->job);
    writer_add(writer, "INSERT INTO %t VALUES (%q, 0, %u, 0, NULL)", OWN("slots"), progress->job,
               epoch);
    writer_add(writer, "COMMIT");
    *is_ours = writer_flush(writer, err);
    if (*is_ours) {
        progress->exists = true;
        progress->epoch = epoch;
        progress->mapping = mem_strdup(mapping);
        return true;
    }
    if (err->kind != ERROR_DRIFT)
        return false;
    struct error refusal = *err;
    writer_add(writer, "ROLLBACK");
    if (!writer_flush(writer, err) || !progress_load(progress, err))
        return false;
    *err = refusal;
    return progress->exists;
}

static char *name_lock(const struct progress *progress, uint64_t worker)
{
    return worker
               ? mem_printf("%s.%s\n%llu", progress->db, progress->job, (unsigned long long)worker)
               : mem_printf("%s.%s", progress->db, progress->job);
}

bool progress_is_owned(const struct progress *progress, bool *is_owned, struct error *err)
{
    const struct session_ops *session = progress->writer->driver->session;
    char *lock = name_lock(progress, 0), *lease = lease_name(progress->db, progress->job);
    bool ok = session->is_fenced(progress->writer->conn, lock, is_owned, err) &&
              (*is_owned || session->is_fenced(progress->writer->conn, lease, is_owned, err));
    free(lease);
    free(lock);
    return ok;
}

static bool fence_slot(const struct progress *progress, uint64_t worker, bool holds,
                       struct error *err)
{
    const struct session_ops *session = progress->writer->driver->session;
    char *lock = name_lock(progress, worker);
    bool ok = session->fence(progress->writer->conn, lock, err) &&
              (holds || session->unfence(progress->writer->conn, lock, err));
    free(lock);
    return ok;
}

bool progress_fence(const struct progress *progress, struct error *err)
{
    return fence_slot(progress, progress->worker, true, err);
}

/* One of them may still have a COMMIT on its way, which must not land after the ledger is read. */
static bool end_workers(struct progress *progress, struct error *err)
{
    struct result slots = {0};
    writer_add(progress->writer, "SELECT worker FROM %t WHERE job = %q AND worker > 0",
               OWN("slots"), progress->job);
    bool ok = writer_query(progress->writer, &slots, err);
    for (size_t i = 0; ok && i < slots.row_count; i++)
        ok = fence_slot(progress, number(&slots.fields[i]), false, err);
    arena_free(&slots.arena);
    return ok;
}

bool progress_evict(struct progress *progress, struct error *err)
{
    return progress_fence(progress, err) && (!progress->exists || end_workers(progress, err));
}

bool progress_add_workers(struct progress *progress, unsigned base, unsigned count,
                          struct error *err)
{
    struct writer *writer = progress->writer;
    progress_begin(progress);
    writer_add(writer, "DELETE FROM %t WHERE job = %q AND worker > %u AND worker < %u",
               OWN("slots"), progress->job, (uint64_t)base, (uint64_t)base + FIRST_COPY_SLOT);
    for (uint64_t worker = base + 1; worker <= base + count; worker++)
        writer_add(writer, "INSERT INTO %t (job, worker, epoch, commits) VALUES (%q, %u, %u, 0)",
                   OWN("slots"), progress->job, worker, progress->epoch);
    return progress_commit(progress, NULL, err);
}

struct progress progress_for_worker(const struct progress *progress, struct writer *writer,
                                    unsigned worker)
{
    return (struct progress){writer, progress->db,     progress->job,
                             worker, progress->origin, .epoch = progress->epoch};
}

bool progress_claim(struct progress *progress, const char *mapping, uint64_t epoch,
                    struct error *err)
{
    struct writer *writer = progress->writer;
    if (epoch && progress->epoch != epoch) {
        error_format(err, ERROR_FENCED, "another process has taken this job over");
        return error_hint(err, "run each job in one place at a time");
    }
    bool is_new = false;
    if (!progress_fence(progress, err) ||
        (!progress->exists && !create_job(progress, mapping, &is_new, err)))
        return false;
    if (is_new)
        return true;
    if (!end_workers(progress, err))
        return false;
    if (!epoch) { /* Our own epoch stays, so that a lost reply here cannot look like a rival. */
        writer_add(writer, "BEGIN");
        writer_add(writer, "UPDATE %t SET epoch = epoch + 1 WHERE job = %q", OWN("slots"),
                   progress->job);
        writer_add(writer, "UPDATE %t SET epoch = epoch + 1 WHERE job = %q", OWN("jobs"),
                   progress->job);
        writer_add(writer, "COMMIT");
    }
    if (!writer_flush(writer, err) || !progress_load(progress, err))
        return false;
    return !epoch || progress->epoch == epoch || progress_claim(progress, mapping, epoch, err);
}

void progress_begin(struct progress *progress)
{
    if (progress->in_transaction)
        return;
    progress->in_transaction = true;
    writer_add(progress->writer, "BEGIN");
    /* The count makes every mark new, and so puts it into even a minimal row image. */
    writer_add(progress->writer,
               "UPDATE %t SET mark = CONCAT(commits, ' ', %q), commits = commits + 1 "
               "WHERE job = %q AND worker = %u AND epoch = %u",
               OWN("slots"), progress->origin ? *progress->origin : "", progress->job,
               (uint64_t)progress->worker, progress->epoch);
    writer_demand_ownership(progress->writer);
}

static bool add_edit(struct progress *progress, const struct catalog_edit *edit, bool replaces,
                     struct error *err)
{
    const char *name = edit->name ? edit->name : "";
    struct buf definition = {0};
    catalog_edit_pack(edit, &definition);
    if (replaces)
        writer_add(progress->writer, "DELETE FROM %t WHERE job = %q AND db = %q AND name = %q",
                   OWN("catalog"), progress->job, edit->db, name);
    if (definition.len)
        writer_add(progress->writer, "INSERT INTO %t VALUES (%q, %q, %q, %b)", OWN("catalog"),
                   progress->job, edit->db, name, &definition);
    progress->catalog_version++;
    catalog_edit_replay(&progress->catalog, edit->db, edit->name, definition.data, definition.len);
    buf_free(&definition);
    return writer_flush_if_full(progress->writer, err);
}

bool progress_add_edits(struct progress *progress, const struct catalog_edit *edits, size_t count,
                        struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++) {
        progress_begin(progress);
        ok = add_edit(progress, &edits[i], true, err);
    }
    return ok;
}

bool progress_replace_catalog(struct progress *progress, const struct catalog *catalog,
                              struct error *err)
{
    progress_begin(progress);
    writer_add(progress->writer, "DELETE FROM %t WHERE job = %q", OWN("catalog"), progress->job);
    catalog_free(&progress->catalog);
    bool ok = true;
    for (size_t i = 0; ok && i < catalog->databases.count; i++) {
        const struct map_entry *db = &catalog->databases.entries[i];
        ok =
            add_edit(progress, &(struct catalog_edit){db->key, .collation = db->value}, false, err);
    }
    const struct table *table;
    for (size_t at = 0; ok && (table = catalog_next(catalog, &at));)
        ok = add_edit(progress, &(struct catalog_edit){table->db, table->name, table}, false, err);
    return ok;
}

static bool add_records(struct progress *progress, struct error *err)
{
    struct writer *writer = progress->writer;
    for (; progress->dirty_count; progress->dirty_count--) {
        struct job_table *table = progress->dirty[progress->dirty_count - 1];
        table->dirty = false;
        writer_add(writer, "DELETE FROM %t WHERE job = %q AND db = %q AND name = %q", OWN("tables"),
                   progress->job, table->target.db, table->target.name);
        if (table->state != TABLE_GONE)
            writer_add(writer,
                       "INSERT INTO %t VALUES (%q, %q, %q, %q, %q, %u, %u, %q, %b, %u, %q, %u, %b)",
                       OWN("tables"), progress->job, table->target.db, table->target.name,
                       table->source.db, table->source.name, (uint64_t)table->state,
                       (uint64_t)table->created, table->read_at, table->holds ? &table->held : NULL,
                       (uint64_t)table->needs_snapshot, table->deferred,
                       (uint64_t)table->index_count, table->stale.len ? &table->stale : NULL);
        if (!writer_flush_if_full(writer, err))
            return false;
    }
    return true;
}

static void add_checkpoint(struct progress *progress, const char *checkpoint)
{
    struct writer *writer = progress->writer;
    mem_replace(&progress->checkpoint, checkpoint);
    progress->header_dirty |= progress->intent.txn != NULL;
    mem_replace(&progress->intent.txn, NULL);
    mem_replace(&progress->intent.fingerprint, NULL);
    if (++progress->sequence % LEDGER_ROWS) {
        writer_add(writer, "INSERT INTO %t VALUES (%q, %u, 0, %q)", OWN("ledger"), progress->job,
                   progress->sequence, progress->checkpoint);
        return;
    }
    writer_add(writer, "DELETE FROM %t WHERE job = %q", OWN("ledger"), progress->job);
    writer_add(writer, "UPDATE %t SET checkpoint = %q, ledger_seq = %u WHERE job = %q", OWN("jobs"),
               progress->checkpoint, progress->sequence, progress->job);
}

bool progress_commit(struct progress *progress, const char *checkpoint, struct error *err)
{
    struct writer *writer = progress->writer;
    progress_begin(progress);
    if (checkpoint)
        add_checkpoint(progress, checkpoint);
    const struct intent *intent = &progress->intent;
    if (progress->header_dirty)
        writer_add(writer,
                   "UPDATE %t SET must_copy = %u, adopts = %u, parked = %q, ddl_txn = %q, ddl_step "
                   "= %u, ddl_fingerprint = %q WHERE job = %q",
                   OWN("jobs"), (uint64_t)progress->must_copy, (uint64_t)progress->adopts,
                   progress->parked, intent->txn, intent->step, intent->fingerprint, progress->job);
    progress->header_dirty = false;
    if (!add_records(progress, err) || !writer_flush_demands(writer, err))
        return false;
    writer_add(writer, "COMMIT");
    progress->in_transaction = false;
    if (writer_flush(writer, err))
        return true;
    if (err->kind == ERROR_TRANSIENT) /* The ledger will tell. */
        err->kind = ERROR_COMMIT_UNKNOWN;
    return false;
}
