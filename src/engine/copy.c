#include "engine/copy.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/apply.h"
#include "engine/control/control.h"
#include "engine/copy_order.h"
#include "engine/ddl/translated.h"
#include "engine/loop/tag.h"
#include "engine/parallel/ledger.h"
#include "engine/pump.h"
#include "engine/schema.h"
#include "engine/status.h"
#include "engine/store/relay.h"
#include "engine/stream.h"

#define COMMIT_BYTES (8 * MIB)

struct copy {
    struct job *job;
    void *reader; /* The connection that has the snapshot. */
    struct copy_item *items;
    size_t count;
    size_t reading; /* The pump's thread owns these two, and the job's source connection. */
    bool open;
};

static bool changes_selected(const struct job *job, const struct statement *statement)
{
    return (statement->kind <= STATEMENT_INDEX || statement->kind == STATEMENT_UNKNOWN) &&
           statement->kind != STATEMENT_TRUNCATE && stage_concerns(&job->spec->stage, statement);
}

/* The inventory was read before the lock, to keep that short. Only the log can say it still holds.
 */
static bool check_inventory(struct job *job, const char *snapshot, struct error *err)
{
    const struct capture_ops *ops = job->from->capture;
    if (ops->contains(job->inventory_at, snapshot))
        return true;
    struct selection no_rows = job->spec->stage.selection;
    no_rows.only = &(struct map){0};
    struct capture_request request = {&job->spec->source, &no_rows, job->inventory_at,
                                      &job->inventory.catalog, .until_checkpoint = snapshot};
    void *capture = ops->open(&request, err);
    bool ok = capture != NULL;
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok = ops->read(capture, batch, err);
        for (size_t i = 0; ok && i < batch->statement_count; i++) {
            if (changes_selected(job, batch->statements[i]))
                ok = error_set(err, ERROR_RETRY,
                               "the source's schema changed while it was being read");
        }
        /* Other tables may have been described before that DDL or after it: forget them. */
        for (size_t i = 0; ok && i < batch->edit_count; i++) {
            const struct catalog_edit *edit = &batch->edits[i];
            if (edit->name &&
                !selection_has_table(&job->spec->stage.selection, edit->db, edit->name))
                catalog_remove(&job->inventory.catalog, edit->db, edit->name);
        }
        ended = batch->last;
        batch_unref(batch);
    }
    if (capture)
        ops->close(capture);
    return ok;
}

static bool same_definition(const struct table *a, const struct table *b)
{
    struct buf packed[2] = {0};
    const struct table *tables[] = {a, b};
    for (size_t i = 0; i < 2; i++) {
        struct table *copy = table_clone(tables[i]);
        copy->id = 0;
        table_pack(copy, &packed[i]);
        table_unref(copy);
    }
    bool same = packed[0].len == packed[1].len &&
                memcmp(packed[0].data, packed[1].data, packed[0].len) == 0;
    buf_free(&packed[0]);
    buf_free(&packed[1]);
    return same;
}

static struct name rename_mention(void *job, const struct mention *mention)
{
    return job_target_name(job, (struct name){mention->db, mention->name});
}

static bool create_table(struct job *job, const struct table *table, struct name target,
                         struct error *err)
{
    struct catalog now = {0};
    struct statement *definition = NULL;
    struct buf script = {0};
    /* A sequence's definition names no collation, and so takes that of its database. */
    const char *collation = catalog_database_collation(&job->inventory.catalog, table->db);
    catalog_set_database(&now, table->db, collation);
    bool ok = job->from->describe->table(job->source, name_of(table), &now, &definition, err);
    const struct table *current = catalog_find(&now, table->db, table->name);
    if (ok && (!current || !same_definition(table, current)))
        ok = error_set(err, ERROR_RETRY, "%s.%s was altered after the snapshot", table->db,
                       table->name);
    if (ok) {
        if (!job_translates(job))
            job->to->dialect->put_ddl(job->target, &script, definition,
                                      &(struct renamer){rename_mention, job, &job->spec->types});
        tag_put(job, &script, name_of(table), NULL);
        ok = job_ensure_database(job, target.db, collation, err) &&
             ((job_translates(job) ? translated_create(job, table, err)
                                   : job->to->session->run_ddl(job->target, &script, err)) ||
              error_wrap(err, "create %s.%s", target.db, target.name)) &&
             job_reread_target(job, target, err);
    }
    buf_free(&script);
    statement_free(definition);
    catalog_free(&now);
    return ok;
}

/* Working tables of an online schema change are copied like any other, if they are selected. */
static bool forget_stale_records(struct job *job, struct error *err)
{
    struct progress *progress = &job->progress;
    for (size_t i = 0; i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        bool selected =
            selection_has_table(&job->spec->stage.selection, table->source.db, table->source.name);
        if (job_table_is_shadow(table))
            progress_set_state(progress, table, TABLE_GONE);
        else if (table->state == TABLE_PARKED && selected)
            job_unfollow(job, table);
        else if (table->holds)
            progress_set_state(progress, table, table->state);
        table->holds = false;
    }
    job_unfollow(job, NULL);
    return job_wipe_unfollowed(job, err);
}

static bool claim_table(struct job *job, const struct table *table, struct error *err)
{
    struct name target = job_target_name(job, name_of(table));
    struct job_table *record = progress_find(&job->progress, target);
    bool exists = job_target_table(job, target) != NULL, has_rows = false;
    if (record &&
        (strcmp(record->source.db, table->db) != 0 ||
         strcmp(record->source.name, table->name) != 0) &&
        exists)
        return error_set(err, ERROR_CONFIG, "%s.%s and %s.%s would both be %s.%s on the target",
                         record->source.db, record->source.name, table->db, table->name, target.db,
                         target.name);
    if (!record && exists && job->spec->existing == EXISTING_REFUSE) {
        if (!job->to->scan->has_rows(job->target, target, &has_rows, err))
            return false;
        if (has_rows) {
            error_format(err, ERROR_CONFIG,
                         "%s.%s on the target already holds rows that are not this job's",
                         target.db, target.name);
            return error_hint(err,
                              "--existing truncate empties it, and --existing drop makes it again");
        }
    }
    progress_put(&job->progress, target, name_of(table), TABLE_COPYING)->created =
        !exists || job->spec->existing == EXISTING_DROP;
    return !job_translates(job) || translated_release(job, table, target, err);
}

/* Tables are recorded as ours before they are made or emptied, so that a crash leaves no stranger.
 */
static bool prepare_target(struct copy *copy, const char *snapshot, struct error *err)
{
    struct job *job = copy->job;
    struct progress *progress = &job->progress;
    for (size_t i = 0; i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        if (table->state == TABLE_COPYING)
            progress_set_state(progress, table,
                               TABLE_GONE); /* Already wiped; the source may no longer have it. */
    }
    bool ok = true;
    for (size_t i = 0; ok && i < copy->count; i++)
        ok = claim_table(job, copy->items[i].info->table, err);
    if (ok) /* A source that was restored may use their transactions' ids again. */
        ledger_forget(progress);
    ok = ok && progress_replace_catalog(progress, &job->inventory.catalog, err) &&
         progress_commit(progress, snapshot, err) && job_wipe_unfollowed(job, err);
    for (size_t i = 0; ok && i < copy->count; i++) {
        const struct table *table = copy->items[i].info->table;
        struct name target = job_target_name(job, name_of(table));
        ok = stop_check(err) &&
             (job_target_table(job, target) || create_table(job, table, target, err));
    }
    const struct map *databases = &job->inventory.catalog.databases;
    for (size_t i = 0; ok && i < databases->count; i++) {
        const char *db = databases->entries[i].key;
        if (!selection_is_explicit(&job->spec->stage.selection, db) &&
            !job->spec->stage.rename_count)
            ok = job_ensure_database(job, job_target_name(job, (struct name){db}).db,
                                     databases->entries[i].value, err);
    }
    return ok;
}

static bool read_rows(void *self, struct batch *out, struct error *err)
{
    struct copy *copy = self;
    struct job *job = copy->job;
    struct copy_item *item = &copy->items[copy->reading];
    if (!copy->open) { /* Once it is being read, no DDL can come at the table. */
        if (!job->from->scan->open(copy->reader, item->info->table, NULL, err))
            return false;
        item->read_at = job->from->capture->log_end(job->source, err);
        if (!item->read_at)
            return false;
    }
    if (!job->from->scan->read(copy->reader, out, err))
        return false;
    copy->open = out->changes[out->change_count - 1].kind != CHANGE_COPIED;
    copy->reading += !copy->open;
    out->last = copy->reading == copy->count;
    return true;
}

static void interrupt(void *self)
{
    struct copy *copy = self;
    copy->job->from->scan->interrupt(copy->reader);
}

static bool load_table(struct job *job, struct pump *pump, struct applier *applier,
                       struct error *err)
{
    size_t bytes = 0;
    for (bool ended = false; !ended;) {
        struct batch *batch = control_check(job, err) ? pump_wait(pump, err) : NULL;
        if (!batch)
            return false;
        ended = batch->changes[batch->change_count - 1].kind == CHANGE_COPIED;
        bytes += batch_bytes(batch);
        bool ok =
            applier_write(applier, &(struct span){batch->changes, batch->change_count}, 1, err);
        status_add_rows(batch->change_count - ended);
        batch_unref(batch);
        if (ok && bytes >= COMMIT_BYTES) {
            bytes = 0;
            ok = progress_commit(&job->progress, NULL, err);
        }
        if (!ok)
            return false;
    }
    return true;
}

static bool load_tables(struct copy *copy, struct error *err)
{
    struct job *job = copy->job;
    uint64_t expected_rows = 0;
    for (size_t i = 0; i < copy->count; i++)
        expected_rows += copy->items[i].info->rows;
    status_begin(STATUS_COPYING, copy->count, expected_rows);
    if (!copy->count)
        return true;
    struct pump *pump =
        pump_start((struct pump_source){read_rows, interrupt, copy}, &job->spec->stage,
                   size_min(COMMIT_BYTES, job->spec->memory_bytes / 2));
    struct applier applier = {job, &job->progress};
    bool ok = true;
    for (size_t i = 0, group_start = 0; ok && i < copy->count; i++) {
        const struct table_info *info = copy->items[i].info;
        log_info("copying %s.%s", info->table->db, info->table->name);
        status_begin_table(info->table->db, info->table->name, info->rows);
        ok = load_table(job, pump, &applier, err);
        ok = ok && (!job_translates(job) || translated_complete(job, info->table, err));
        status_end_table();
        if (!ok || !copy->items[i].ends_group)
            continue;
        for (; group_start <= i; group_start++) {
            struct job_table *record =
                job_find_table(job, name_of(copy->items[group_start].info->table));
            mem_replace(&record->read_at, copy->items[group_start].read_at);
            progress_set_state(&job->progress, record, TABLE_FOLLOWED);
        }
        ok = progress_commit(&job->progress, NULL, err);
        if (ok)
            retry_note_success(job->retry);
    }
    pump_stop(pump);
    applier_free(&applier);
    return ok;
}

static void list_wanted(struct copy *copy)
{
    struct job *job = copy->job;
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        const struct table_info *info = &job->inventory.tables[i];
        const struct job_table *record =
            progress_find(&job->progress, job_target_name(job, name_of(info->table)));
        if (!record || record->state != TABLE_FOLLOWED ||
            record != job_find_table(job, name_of(info->table)))
            ARRAY_PUSH(copy->items, copy->count)->info = info;
    }
    copy_order(copy->items, copy->count);
}

static void report(void)
{
    struct status status = status_get();
    struct buf rows = {0};
    log_put_count(&rows, status.rows);
    status_begin(STATUS_IDLE, 0, 0);
    log_info("copied %s rows of %zu tables in %.1f s", buf_text(&rows), status.tables,
             (double)(clock_steady_ms() - status.started_ms) / 1000);
    buf_free(&rows);
}

bool copy_tables(struct job *job, struct error *err)
{
    struct inventory *inventory = &job->inventory;
    struct copy copy = {job};
    control_set_stage(job, JOB_COPYING);
    bool ok = job->inventory_at ||
              error_set(err, ERROR_RETRY, "the source did not say where its log ends");
    ok = ok && forget_stale_records(job, err) &&
         job->from->describe->sizes(job->source, inventory, err);
    copy.reader = ok ? job->from->connect(&job->spec->source, err) : NULL;
    char *snapshot = copy.reader ? job->from->scan->snapshot(copy.reader, inventory->tables,
                                                             inventory->table_count,
                                                             job->spec->lock_timeout_s, err)
                                 : NULL;
    ok = snapshot && check_inventory(job, snapshot, err) && stream_up_to(job, snapshot, err) &&
         relay_capture_snapshot(job, snapshot, err);
    if (ok) {
        list_wanted(&copy);
        ok = prepare_target(&copy, snapshot, err) && load_tables(&copy, err) &&
             (job_translates(job) || schema_create_objects(job, STEP_VIEW, err));
    }
    if (ok) {
        job->progress.must_copy = false;
        job->progress.header_dirty = true;
        ok = progress_commit(&job->progress, NULL, err);
    }
    control_note_progress(job, -1);
    if (ok)
        report();
    for (size_t i = 0; i < copy.count; i++)
        free(copy.items[i].read_at);
    free(copy.items);
    free(snapshot);
    job->from->disconnect(copy.reader);
    return ok;
}
