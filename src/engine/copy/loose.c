#include "engine/copy/loose.h"

#include "base/log.h"
#include "engine/copy/load.h"
#include "engine/copy/pending.h"
#include "engine/copy/tables.h"
#include "engine/ddl/translated.h"
#include "engine/loop/tag.h"
#include "engine/status.h"
#include "engine/stream.h"

struct loose {
    struct job *job;
    struct loading loading;
    struct team *team;
    struct load *loads;
    size_t count, joined;

    struct applier applier;
};

void loose_find_ties(const struct job *job, struct map *tied)
{
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        const struct table *table = job->inventory.tables[i].table;
        for (const struct foreign_key *key = table->foreign_keys;
             key < table->foreign_keys + table->foreign_key_count; key++) {
            if (!foreign_key_acts(key))
                continue;
            *map_slot_named(tied, table->db, table->name) = tied;
            *map_slot_named(tied, key->parent_db, key->parent_table) = tied;
        }
    }
}

bool loose_suits(struct job *job, const struct table_info *info, const struct map *tied)
{
    const struct table *table = info->table;
    /* A parent's cascade runs with the checks on, and a stale row here could have it refused. */
    for (size_t i = 0; !job_translates(job) && i < table->foreign_key_count; i++) {
        struct name parent = {table->foreign_keys[i].parent_db,
                              table->foreign_keys[i].parent_table};
        const struct job_table *record = job_find_table(job, parent);
        if (record && record->state == TABLE_FOLLOWED &&
            map_get_named(tied, parent.db, parent.name))
            return false;
    }
    return !map_get_named(tied, table->db, table->name) && tables_can_be_loose(job, info);
}

/* Folding finds rows by their key, and must never take another row for the one that it means. */
static bool keys_agree(struct job *job, const struct load *load, const struct binding *binding)
{
    const struct index *key = load->staged->identity, *theirs = binding->table->identity;
    bool is_ours = load->record.created && !job->spec->types.count;
    if (theirs ? theirs->part_count != key->part_count : !load->key_script)
        return false;
    for (size_t i = 0; i < key->part_count; i++) {
        size_t at = (size_t)key->parts[i].column;
        const struct type *from = &load->staged->columns[at].type,
                          *to = &binding->table->columns[at].type;
        if (theirs &&
            (theirs->parts[i].column != (int)at || theirs->parts[i].prefix != key->parts[i].prefix))
            return false;
        for (enum loss kind = 0; binding->fits && binding->fits[at].from && kind < LOSS_COUNT;
             kind++) {
            bool may_occur =
                from->kind > TYPE_UINT || (kind == LOSS_OVERFLOW && !type_can_hold(to, from));
            if (may_occur && binding->fits[at].policies[kind] != LOSS_STOP)
                return false;
        }
        bool sorts_alike =
            to->native
                ? is_ours || (!to->collation && strcmp(to->native, "citext") != 0)
                : from->collation && to->collation && strcmp(from->collation, to->collation) == 0;
        if (to->kind == TYPE_TEXT && !sorts_alike)
            return false;
    }
    return binding->table->column_count == load->target->column_count;
}

static bool plan_translated(struct job *job, struct load *load, struct error *err)
{
    struct buf key = {0}, rest = {0};
    bool ok = translated_completion(job, load->part.info.table, &key, &rest, err);
    load->key_script = key.len ? mem_strdup(buf_text(&key)) : NULL;
    load->rest_script = buf_take(&rest);
    buf_free(&key);
    return ok;
}

/* One chunk is read at one moment and is small, so it gains nothing. */
static bool defer_indexes(struct job *job, struct load *load, struct job_table *record,
                          struct error *err)
{
    const struct table *table = load->part.info.table;
    const struct session_ops *session = job->to->session;
    if (!session->defer_indexes || !record->created || load->target->index_count < 2 ||
        !job->from->scan->bound)
        return true;
    struct batch *bound = batch_new();
    struct buf drop = {0}, add = {0};
    bool ok = job->from->scan->bound(job->source, table, NULL, load->part.cutter.chunk_rows, bound,
                                     err) &&
              (!bound->change_count ||
               session->defer_indexes(job->target, load->target, &drop, &add, err));
    tag_put(job, &drop, name_of(table), NULL);
    tag_put(job, &add, name_of(table), NULL);
    if (ok && drop.len) { /* It refuses to drop one that another table's foreign key needs. */
        writer_add(&job->writer, "%s", buf_text(&drop));
        if (writer_flush(&job->writer, err))
            mem_replace(&record->deferred, buf_text(&add));
        else
            ok = !error_is_passing(err);
        record->index_count = load->target->index_count;
        ok = ok && job_reread_target(job, record->target, err);
    }
    batch_unref(bound);
    buf_free(&drop);
    buf_free(&add);
    return ok;
}

static void free_load(struct load *load)
{
    cutter_free(&load->part.cutter);
    table_unref(load->staged);
    table_unref(load->target);

    void *owned[] = {load->key_script, load->rest_script, load->high_mark};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}

static bool begin_load(struct job *job, struct load *load, struct job_table *record,
                       struct error *err)
{
    struct binding_rules rules = job_binding_rules(job, record->source);
    struct binding *binding = binding_new(load->staged, load->target, &rules, err);
    if (!binding)
        return error_wrap(err, "%s.%s", record->target.db, record->target.name);
    record->needs_snapshot = !keys_agree(job, load, binding);
    binding_free(binding);
    return record->needs_snapshot || defer_indexes(job, load, record, err);
}

static bool add_load(struct loose *loose, const struct table_info *info, struct error *err)
{
    struct job *job = loose->job;
    struct job_table *record = job_find_table(job, name_of(info->table));
    struct load *load = &loose->loads[loose->count++];
    bool resumes = record->state == TABLE_LOADING;
    *load = (struct load){tables_part(job->spec, info, load),
                          {record->target, record->source, TABLE_LOADING, record->created},
                          stage_table(&job->spec->stage, info->table),
                          table_ref(job_target_table(job, record->target))};
    if ((job_translates(job) && !plan_translated(job, load, err)) ||
        !(resumes ? load_resume(job, load, err) : begin_load(job, load, record, err)))
        return false;
    if (record->needs_snapshot) {
        free_load(&loose->loads[--loose->count]);
        progress_set_state(&job->progress, record, TABLE_COPYING);
        return true;
    }
    table_unref(load->target);
    load->target = table_ref(job_target_table(job, record->target));
    if (record->deferred && load->target->index_count < record->index_count)
        load->rest_script = mem_strdup(record->deferred);
    load->job_record = record;
    record->has_pending = resumes;
    return true;
}

/*
 * A table that starts while others resume has most likely had DDL, and may again; each time that
 * interrupts them all. A small one goes first, since DDL does no harm once it has joined the
 * stream. A large one goes last, or it would keep the others from ever being read.
 */
static void give_turns(struct loose *loose)
{
    const struct spec *spec = loose->job->spec;
    bool any_resumes = false;
    for (size_t i = 0; i < loose->count; i++)
        any_resumes |= loose->loads[i].job_record->state == TABLE_LOADING;
    for (struct load *load = loose->loads; load < loose->loads + loose->count; load++) {
        bool is_small = load->part.info.bytes <= size_max(spec->chunk_bytes * spec->workers, MIB);
        if (any_resumes && load->job_record->state != TABLE_LOADING)
            load->part.turn = is_small ? -1 : 1;
    }
}

/* DDL commits by itself, so all of it comes before this one transaction. */
static bool record_loads(struct loose *loose, struct error *err)
{
    struct job *job = loose->job;
    bool ok = true;
    for (struct load *load = loose->loads; ok && load < loose->loads + loose->count; load++) {
        struct job_table *record = load->job_record;
        if (record->state == TABLE_LOADING)
            continue;
        load_forget(job, record->target);
        progress_set_state(&job->progress, record, TABLE_LOADING);
        ok = writer_flush_if_full(&job->writer, err);
    }
    return ok && progress_add_workers(&job->progress, FIRST_COPY_SLOT, job->spec->workers, err);
}

/* Ends the attempt. What it has not committed is rolled back with its connection. */
static bool fall_back(struct loose *loose, struct load *load, struct error *err)
{
    struct job *job = loose->job;
    log_info("%s; copying %s.%s from a snapshot instead", err->message, load->record.source.db,
             load->record.source.name);
    writer_reset(&job->writer);
    writer_add(&job->writer, "ROLLBACK");
    if (!writer_flush(&job->writer, err) || !progress_load(&job->progress, err))
        return false;
    struct job_table *record =
        progress_find(&job->progress, job_target_name(job, name_of(load->part.info.table)));
    record->needs_snapshot = true;
    job_unfollow(job, record);
    job->restarts = progress_commit(&job->progress, NULL, err);
    return false;
}

bool loose_copy(struct job *job, const struct table_info *const *tables, size_t count,
                struct error *err)
{
    struct loose loose = {job,
                          {job->spec, job->progress.epoch, mem_strdup(job->origin)},
                          .loads = mem_alloc(count, sizeof *loose.loads),
                          .applier = {job, &job->progress}};
    struct part **parts = mem_alloc(count, sizeof(struct part *));
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_load(&loose, tables[i], err);
    if (ok)
        give_turns(&loose);
    ok = ok && record_loads(&loose, err);
    if (ok && loose.count) {
        for (size_t i = 0; i < loose.count; i++)
            parts[i] = &loose.loads[i].part;
        loose.team = team_new(job->spec, &load_ops, &loose.loading);
        team_add(loose.team, parts, loose.count);
        ok = stream_beside_copy(job, &loose, err);
        team_free(loose.team);
    }
    for (size_t i = 0; !ok && i < loose.count; i++) {
        if (loose.loads[i].needs_snapshot) {
            fall_back(&loose, &loose.loads[i], err);
            break;
        }
    }
    for (size_t i = 0; i < loose.count; i++)
        free_load(&loose.loads[i]);
    applier_free(&loose.applier);

    free(loose.loading.origin);
    free(loose.loads);
    free(parts);
    return ok;
}

bool loose_is_hit(const struct job *job, const struct batch *batch)
{
    for (size_t at = 0; at < job->progress.tables.count; at++) {
        const struct job_table *record = job->progress.tables.entries[at].value;
        bool is_there = record->state == TABLE_LOADING ||
                        (record->state == TABLE_COPYING && job_target_table(job, record->target));
        for (size_t i = 0; is_there && i < batch->statement_count; i++) {
            if (tables_is_hit(batch->statements[i], record->source))
                return true;
        }
    }
    return false;
}

static bool join(struct loose *loose, struct load *load, struct error *err)
{
    struct job *job = loose->job;
    struct job_table *record = load->job_record;
    if (((load->key_script || load->rest_script) && !job_reread_target(job, record->target, err)) ||
        (record->has_pending && !pending_fold(&loose->applier, load->staged, false, err)))
        return false;
    load_forget(job, record->target);
    if (job_translates(job))
        translated_add_counter(job, load->part.info.table, 0);
    mem_replace(&record->deferred, NULL);
    progress_set_state(&job->progress, record, TABLE_FOLLOWED);
    job->target_version++;

    load->stage = LOAD_JOINED;
    loose->joined++;
    return writer_flush(&job->writer, err);
}

bool loose_attend(struct loose *loose, const char *reached, bool *ended, struct error *err)
{
    struct job *job = loose->job;
    char *now = NULL;
    bool ok = team_wait(loose->team, 0, err);
    /* The mark must be taken after each table that gets it has finished. */
    for (struct load *load = loose->loads; ok && load < loose->loads + loose->count; load++) {
        if (load->job_record->state == TABLE_COPYING) { /* See pending_set_aside. */
            job->restarts = true;
            return error_set(err, ERROR_RETRY, "a table must be copied from a snapshot");
        }
        if (load->stage == LOAD_READING && load->part.finished)
            load->stage = LOAD_AWAITING_LOG;
    }
    for (struct load *load = loose->loads; ok && load < loose->loads + loose->count; load++) {
        if (load->stage == LOAD_AWAITING_LOG && !load->high_mark) {
            now = now ? now : job->from->scan->visible(job->source, err);
            load->high_mark = mem_strdup(now);
            ok = now != NULL;
        }
        if (ok && load->stage == LOAD_AWAITING_LOG &&
            job->from->capture->contains(reached, load->high_mark)) {
            bool has_work = load->job_record->has_pending || load->key_script || load->rest_script;
            load->record.has_pending = load->job_record->has_pending;
            load->stage = has_work ? LOAD_COMPLETING : LOAD_READY;
            if (has_work)
                team_send(loose->team, load);
        }
        if (ok && load->stage == LOAD_READY)
            ok = join(loose, load, err);
    }
    free(now);
    *ended = loose->joined == loose->count;
    return ok;
}
