#include "engine/copy/load.h"

#include "base/log.h"
#include "engine/copy/pending.h"

#define PIECE_BYTES (4 * MIB) /* Of rows that go to the target at once. */

struct loader {
    struct job job;
    struct applier applier;
    struct batch **batches;
    struct span *spans;
    size_t count, bytes;
};

static struct name chunks_table(const struct progress *progress)
{
    return (struct name){progress->db, OWN_PREFIX "_chunks"};
}

void load_forget(struct job *job, struct name table)
{
    const struct name records[] = {chunks_table(&job->progress),
                                   {job->progress.db, OWN_PREFIX "_pending"}};
    progress_begin(&job->progress);
    for (size_t i = 0; i < COUNT_OF(records); i++)
        writer_add(&job->writer, "DELETE FROM %t WHERE job = %q AND db = %q AND name = %q",
                   records[i], job->progress.job, table.db, table.name);
}

bool load_resume(struct job *job, struct load *load, struct error *err)
{
    struct name name = load->record.target;
    struct result rows = {0};
    writer_add(&job->writer,
               "SELECT bounds, row_count FROM %t WHERE job = %q AND db = %q AND name = %q",
               chunks_table(&job->progress), job->progress.job, name.db, name.name);
    bool ok = writer_query(&job->writer, &rows, err);
    struct chunk *finished = mem_alloc(rows.row_count + 1, sizeof *finished);
    uint64_t copied = 0;
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        copied += strtoull(row[1].bytes, NULL, 10);
        ok = chunk_restore(&finished[i], row->bytes, row->len) ||
             error_set(err, ERROR_CORRUPT, "the target's record of the copy of %s.%s is damaged",
                       name.db, name.name);
    }
    if (ok && rows.row_count) {
        cutter_resume(&load->part.cutter, finished, rows.row_count);
        load->part.info.rows -= size_min(copied, load->part.info.rows);
        log_info("%s.%s has %llu rows from an earlier run", name.db, name.name,
                 (unsigned long long)copied);
    }
    for (size_t i = 0; i < rows.row_count; i++)
        chunk_free(&finished[i]);
    free(finished);
    arena_free(&rows.arena);
    return ok;
}

static void drop_piece(struct loader *loader)
{
    while (loader->count)
        batch_unref(loader->batches[--loader->count]);
    loader->bytes = 0;
}

static void leave(struct hand *hand)
{
    struct loader *loader = hand->own;
    if (!loader)
        return;
    drop_piece(loader);
    applier_free(&loader->applier);
    map_clear(&loader->job.progress.tables);
    progress_free(&loader->job.progress);
    writer_free(&loader->job.writer);
    catalog_free(&loader->job.target_catalog);
    arena_free(&loader->job.arena);
    free(loader->batches);
    free(loader->spans);
    free(loader);
}

static struct loader *turn_to(struct hand *hand, struct load *load, struct error *err)
{
    struct loading *loading = hand->context;
    struct spec *spec = loading->spec;
    struct loader *loader = hand->own;
    if (!loader) {
        if (!hand_target(hand, err))
            return NULL;
        hand->own = loader = mem_alloc(1, sizeof *loader);
        struct job *job = &loader->job;
        *job = (struct job){spec, spec->source.driver, spec->target.driver, .target = hand->target};
        job->writer = (struct writer){job->to, job->target};
        job->progress = (struct progress){&job->writer,     spec->progress_db,
                                          spec->name,       FIRST_COPY_SLOT + hand->number,
                                          &loading->origin, .epoch = loading->epoch};
        loader->applier = (struct applier){job, &job->progress};
        if (!progress_fence(&job->progress, err))
            return NULL;
    }
    struct job *job = &loader->job;
    struct name name = load->record.target;
    if (!progress_find(&job->progress, name)) {
        map_clear(&job->progress.tables);
        *map_slot_named(&job->progress.tables, name.db, name.name) = &load->record;
        catalog_free(&job->target_catalog);
        catalog_put(&job->target_catalog, load->target);
        job->target_version++;
    }
    return loader;
}

/* Rows that were read at different times may share a unique value that no two ever had at once. */
static bool blame(struct load *load, const struct error *err)
{
    if (err->kind == ERROR_DRIFT && table_has_other_unique_key(load->target))
        load->needs_snapshot = true;
    return false;
}

static bool write_piece(struct loader *loader, struct error *err)
{
    bool ok = applier_write(&loader->applier, loader->spans, loader->count, err);
    drop_piece(loader);
    return ok;
}

static bool load_chunk(struct hand *hand, struct part *part, const struct chunk *chunk,
                       struct error *err)
{
    struct load *load = part->owner;
    struct loader *loader = turn_to(hand, load, err);
    struct arena arena = {0};
    bool ok = loader && hand_open(hand, part, chunk_range(chunk, part->info.table, &arena), err);
    arena_free(&arena);
    /* Each hand holds the rows, their fitted cells, and their text twice. */
    size_t limit = size_min(PIECE_BYTES, hand->spec->memory_bytes / 8 / hand->spec->workers);
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = hand_read(hand, part, &ended, err);
        if (!batch)
            return false;
        size_t count = loader->count;
        *ARRAY_PUSH(loader->spans, count) = (struct span){batch->changes, batch->change_count};
        *ARRAY_PUSH(loader->batches, loader->count) = batch;
        loader->bytes += batch_bytes(batch);
        ok = (!ended && loader->bytes < limit) || write_piece(loader, err) || blame(load, err);
    }
    if (!ok)
        return false;
    struct progress *progress = &loader->job.progress;
    struct buf bounds = {0};
    chunk_store(&bounds, chunk);
    progress_begin(progress);
    writer_add(progress->writer, "INSERT INTO %t VALUES (%q, %q, %q, %u, %u, %b)",
               chunks_table(progress), progress->job, load->record.target.db,
               load->record.target.name, chunk->number, hand->rows, &bounds);
    buf_free(&bounds);
    return progress_commit(progress, NULL, err);
}

static bool complete(struct hand *hand, void *errand, struct error *err)
{
    struct load *load = errand;
    struct loader *loader = turn_to(hand, load, err);
    if (!loader)
        return false;
    struct job *job = &loader->job;
    bool ok = job_build_indexes(job, load->record.target, load->key_script, err);
    if (ok && load->record.has_pending)
        ok = (!load->key_script || job_reread_target(job, load->record.target, err)) &&
             (pending_fold(&loader->applier, load->staged, true, err) || blame(load, err));
    /* The second fold keeps short what the stream must fold itself while it waits. */
    ok = ok && job_build_indexes(job, load->record.target, load->rest_script, err) &&
         (!load->rest_script || !load->record.has_pending ||
          (job_reread_target(job, load->record.target, err) &&
           pending_fold(&loader->applier, load->staged, true, err)));
    if (ok)
        load->stage = LOAD_READY;
    return ok;
}

const struct team_ops load_ops = {"copying", load_chunk, complete, leave};
