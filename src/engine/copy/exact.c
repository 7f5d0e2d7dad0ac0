#include "engine/copy/exact.h"

#include "base/log.h"
#include "engine/apply/apply.h"
#include "engine/control/control.h"
#include "engine/copy/order.h"
#include "engine/copy/pace.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/translated.h"
#include "engine/meter.h"
#include "engine/pump.h"
#include "engine/status.h"

#define COMMIT_BYTES (8 * MIB)

struct copy {
    struct job *job;
    void *reader; /* The connection that has the snapshot. */
    struct copy_item *items;
    size_t count;
    size_t reading; /* The pump's thread owns these two, and the job's source connection. */
    bool open;
    struct pace pace;
};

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
    if (!job->from->scan->read(copy->reader, out, err) ||
        !pace_spend(&copy->pace, out->change_count, out->arena.used, err))
        return false;
    copy->open = out->changes[out->change_count - 1].kind != CHANGE_COPIED;
    copy->reading += !copy->open;
    out->last = copy->reading == copy->count;
    return true;
}

static void interrupt(void *self)
{
    struct copy *copy = self;
    copy->pace.stopping = true;
    copy->job->from->scan->interrupt(copy->reader);
}

static bool load_table(struct job *job, const struct table_info *info, struct pump *pump,
                       struct applier *applier, struct error *err)
{
    size_t bytes = 0;
    uint64_t rows = 0;
    for (bool ended = false; !ended;) {
        meter_turn(job->spec->meter, METER_SOURCE);
        struct batch *batch = control_check(job, err) ? pump_wait(pump, err) : NULL;
        meter_turn(job->spec->meter, METER_TARGET);
        if (!batch)
            return false;
        ended =
            batch->change_count && batch->changes[batch->change_count - 1].kind == CHANGE_COPIED;
        bytes += batch_bytes(batch);
        bool ok =
            applier_write(applier, &(struct span){batch->changes, batch->change_count}, 1, err);
        status_add_rows(batch->change_count - ended);
        meter_add_table_rows(job->spec->meter, info->table->db, info->table->name,
                             batch->change_count - ended);
        rows += batch->change_count - ended;
        status_show_table(info->table->db, info->table->name, rows, info->rows);
        batch_unref(batch);
        if (ok && bytes >= COMMIT_BYTES) {
            bytes = 0;
            ok = progress_commit(&job->progress, NULL, err);
        }
        if (!ok)
            return false;
    }
    status_end_table(rows, info->rows);
    meter_end_table(job->spec->meter, info->table->db, info->table->name);
    return true;
}

/* A table that shards share is whole only after the last of them. */
static void find_last_shards(struct copy *copy)
{
    struct map seen = {0};
    for (size_t i = copy->count; i--;) {
        struct name target = job_target_name(copy->job, name_of(copy->items[i].info->table));
        void **slot = map_slot_named(&seen, target.db, target.name);
        copy->items[i].ends_table = !*slot;
        *slot = copy;
    }
    map_free(&seen);
}

static bool load_tables(struct copy *copy, struct error *err)
{
    struct job *job = copy->job;

    struct pump *pump =
        pump_start((struct pump_source){read_rows, interrupt, copy}, &job->spec->stage,
                   size_min(COMMIT_BYTES, job->spec->memory_bytes / 2));
    struct applier applier = {job, &job->progress};
    bool ok = true;
    for (size_t i = 0, group_start = 0; ok && i < copy->count; i++) {
        const struct table_info *info = copy->items[i].info;
        log_info("copying %s.%s", info->table->db, info->table->name);
        ok = load_table(job, info, pump, &applier, err);
        ok = ok && (!job_translates(job) || !copy->items[i].ends_table ||
                    translated_complete(job, info->table, err));
        if (!ok)
            merged_advise(job, name_of(info->table), err);

        if (!ok || !copy->items[i].ends_group)
            continue;
        for (; group_start <= i; group_start++) {
            struct job_table *record =
                job_find_table(job, name_of(copy->items[group_start].info->table));
            mem_replace(&record->read_at, copy->items[group_start].read_at);
            if (copy->items[group_start].ends_table)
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

bool exact_copy(struct job *job, void *reader, const struct table_info *const *tables, size_t count,
                struct error *err)
{
    struct copy copy = {job, reader, mem_alloc(count + 1, sizeof *copy.items), count,
                        .pace = {job->spec}};
    for (size_t i = 0; i < count; i++)
        copy.items[i].info = tables[i];
    copy_order(copy.items, count);
    find_last_shards(&copy);
    bool ok = !count || load_tables(&copy, err);
    for (size_t i = 0; i < count; i++)
        free(copy.items[i].read_at);
    free(copy.items);
    return ok;
}
