#include "engine/copy/copy.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/control/control.h"
#include "engine/copy/exact.h"
#include "engine/copy/loose.h"
#include "engine/copy/tables.h"
#include "engine/ddl/translated.h"
#include "engine/meter.h"
#include "engine/parallel/ledger.h"
#include "engine/schema.h"
#include "engine/status.h"
#include "engine/store/relay.h"
#include "engine/stream.h"

struct wanted {
    const struct table_info **tables;
    size_t count;
};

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

/* Lists the tables that are not followed, or only those of them that need no snapshot. */
static void list_wanted(struct job *job, bool only_loose, struct wanted *wanted)
{
    struct map tied = {0};
    if (only_loose)
        loose_find_ties(job, &tied);
    wanted->count = 0;
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        const struct table_info *info = &job->inventory.tables[i];
        struct job_table *record =
            progress_find(&job->progress, job_target_name(job, name_of(info->table)));
        if (record && record->state == TABLE_FOLLOWED &&
            record == job_find_table(job, name_of(info->table)))
            continue;
        if (record && record->state == TABLE_SHADOW)
            continue;
        if (!only_loose || (!(record && record->needs_snapshot) && loose_suits(job, info, &tied)))
            *ARRAY_PUSH(wanted->tables, wanted->count) = info;
        else if (record && record->state == TABLE_LOADING)
            job_unfollow(job, record);
    }
    map_free(&tied);
}

/* Tables are recorded as ours before they are made or emptied, so that a crash leaves no stranger.
 */
static bool prepare_target(struct job *job, const struct wanted *wanted, const char *checkpoint,
                           struct error *err)
{
    struct progress *progress = &job->progress;
    bool ok = job_wipe_unfollowed(job, err);
    for (size_t i = 0; ok && i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        /* Already wiped; the source may no longer have it. */
        if (table->state == TABLE_COPYING &&
            !(table->needs_snapshot &&
              catalog_find(&job->inventory.catalog, table->source.db, table->source.name)))
            progress_set_state(progress, table, TABLE_GONE);
    }
    for (size_t i = 0; ok && i < wanted->count; i++) {
        const struct table *table = wanted->tables[i]->table;
        const struct job_table *record =
            progress_find(progress, job_target_name(job, name_of(table)));
        ok = (record && record->state == TABLE_LOADING) || tables_claim(job, table, err);
    }
    if (ok) /* A source that was restored may use their transactions' ids again. */
        ledger_forget(progress);
    ok = ok && progress_replace_catalog(progress, &job->inventory.catalog, err) &&
         progress_commit(progress, checkpoint, err) && job_wipe_unfollowed(job, err);
    for (size_t i = 0; ok && i < wanted->count; i++)
        ok = stop_check(err) && tables_create(job, wanted->tables[i]->table, err);
    return ok && tables_create_databases(job, err);
}

/* Moves the job to `mark`, with what it has, and gets the target ready for what it lacks. */
static bool start_at(struct job *job, const char *mark, bool only_loose, struct wanted *wanted,
                     struct error *err)
{
    bool streamed;
    if (!tables_check_inventory(job, mark, err) || !stream_up_to(job, mark, &streamed, err))
        return false;
    char *checkpoint = mem_strdup(streamed ? job->progress.checkpoint : mark);
    bool ok = relay_capture_snapshot(job, checkpoint, err);
    job->recopies = false;
    list_wanted(job, only_loose, wanted);
    ok = ok && prepare_target(job, wanted, checkpoint, err);
    free(checkpoint);
    return ok;
}

static bool copy_loose(struct job *job, struct wanted *wanted, struct error *err)
{
    char *mark = job->from->scan->visible(job->source, err);
    bool ok = mark && start_at(job, mark, true, wanted, err);
    free(mark);
    unsigned version = job->progress.catalog_version;
    if (!ok || !loose_copy(job, wanted->tables, wanted->count, err))
        return false;
    if (version != job->progress.catalog_version)
        return job_read_inventory(job, err) &&
               job->from->describe->sizes(job->source, &job->inventory, err);
    mem_replace(&job->inventory_at, job->progress.checkpoint);
    return true;
}

static bool copy_exact(struct job *job, struct wanted *wanted, struct error *err)
{
    const struct inventory *inventory = &job->inventory;
    void *reader = job->from->connect(&job->spec->source, err);
    char *snapshot =
        reader ? job->from->scan->snapshot(reader, inventory->tables, inventory->table_count,
                                           job->spec->lock_timeout_s, err)
               : NULL;
    bool ok = snapshot && start_at(job, snapshot, false, wanted, err) &&
              exact_copy(job, reader, wanted->tables, wanted->count, err);
    free(snapshot);
    job->from->disconnect(reader);
    return ok;
}

static bool lacks_a_table(struct job *job, struct wanted *wanted)
{
    list_wanted(job, false, wanted);
    return wanted->count;
}

void copy_report(void)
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
    struct wanted wanted = {0};
    control_set_stage(job, JOB_COPYING);
    bool ok = forget_stale_records(job, err) &&
              job->from->describe->sizes(job->source, &job->inventory, err);
    uint64_t expected_rows = 0;
    list_wanted(job, false, &wanted);
    for (size_t i = 0; i < wanted.count; i++) {
        const struct table_info *info = wanted.tables[i];
        expected_rows += info->rows;
        meter_plan_table(job->spec->meter, info->table->db, info->table->name, info->rows, false);
    }
    status_begin(STATUS_COPYING, wanted.count, expected_rows);
    list_wanted(job, true, &wanted);
    bool is_begun = wanted.count || (job->from->scan->visible && !lacks_a_table(job, &wanted));
    ok = ok && (!is_begun || copy_loose(job, &wanted, err));
    /* Claiming a table may give up another that cascades tie to it. */
    for (; ok && (!is_begun || lacks_a_table(job, &wanted)); is_begun = true)
        ok = forget_stale_records(job, err) && copy_exact(job, &wanted, err);
    ok = ok && (job_translates(job) || schema_create_views(job, err));
    if (ok) {
        job->progress.must_copy = false;
        job->progress.header_dirty = true;
        ok = progress_commit(&job->progress, NULL, err);
    }
    control_note_progress(job, -1);
    if (ok)
        copy_report();
    free(wanted.tables);
    return ok;
}
