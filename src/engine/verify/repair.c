#include "engine/verify/repair.h"

#include "base/file.h"
#include "engine/ddl/translated.h"
#include "engine/verify/standing.h"

#define SCRIPT_PIECE_BYTES (256 * KIB)

enum {
    PASS_DELETES,
    PASS_WRITES,
    PASS_COUNT,
};

static bool flush_script(struct repair *repair, struct error *err)
{
    size_t len = repair->script.len;
    repair->script.len = 0;
    return file_write_all(repair->script_fd, repair->script.data, len, repair->script_path, err);
}

static void begin(struct repair *repair)
{
    struct job *job = repair->job;
    const char *settings = job->to->dialect->row_settings,
               *defer = job_translates(job) ? "SET CONSTRAINTS ALL DEFERRED" : NULL;
    if (repair->is_begun)
        return;
    repair->is_begun = true;
    repair->altered.job = job;
    repair->altered.writer = &job->writer;
    if (repair->script_fd >= 0) {
        buf_printf(
            &repair->script,
            "-- These rows are as the source had them when they were compared. While it changes,\n"
            "-- use dbweir verify --repair instead.\n%s%sBEGIN;\n%s%s",
            settings ? settings : "", settings ? ";\n" : "", defer ? defer : "",
            defer ? ";\n" : "");
        return;
    }
    if (job->progress.epoch)
        progress_begin(&job->progress);
    else
        writer_add(&job->writer, "BEGIN");
    if (defer)
        writer_add(&job->writer, "%s", defer);
}

static bool emit(struct repair *repair, const struct table *table, const struct change *change,
                 struct error *err)
{
    struct job *job = repair->job;
    struct outcome expected;
    if (repair->script_fd >= 0) {
        job->to->dialect->put_change(&repair->script, table, change, NULL);
        buf_str(&repair->script, ";\n");
        return repair->script.len < SCRIPT_PIECE_BYTES || flush_script(repair, err);
    }
    if (change->after)
        return writer_add_change(&job->writer, table, change, err);
    job->to->dialect->put_change(writer_add(&job->writer, ""), table, change,
                                 &expected); /* It may be gone. */
    return writer_flush_if_full(&job->writer, err);
}

/* The target is asked: a job takes such keys off, but puts them back whenever it stops or pauses.
 */
static bool find_foreign_keys(struct repair *repair, struct error *err)
{
    struct job *job = repair->job;
    if (!job_translates(job) || repair->script_fd >= 0)
        return true;
    if (!job_read_target(job, err))
        return false;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->target_catalog, &at));) {
        for (const struct foreign_key *key = table->foreign_keys;
             key < table->foreign_keys + table->foreign_key_count; key++) {
            *map_slot_named(&repair->parents, key->parent_db, key->parent_table) = repair;
            *map_slot_named(&repair->children, table->db, table->name) = repair;
        }
    }
    return true;
}

/* A write locks its table against a new foreign key, so one that has acted is there to be seen. */
static bool end_passes(struct repair *repair, struct error *err)
{
    size_t known = repair->parents.count + repair->children.count;
    if (!writer_flush(&repair->job->writer, err) || !find_foreign_keys(repair, err))
        return error_wrap(err, "repair");
    return known == repair->parents.count + repair->children.count ||
           error_set(err, ERROR_RETRY, "the target has gained foreign keys during the repair");
}

/* Then a delete could take along rows that are right. */
static bool may_cascade(const struct repair *repair, const struct table *table)
{
    return job_translates(repair->job) &&
           (repair->script_fd >= 0 || map_get_named(&repair->parents, table->db, table->name));
}

static bool must_replace(const struct repair *repair, const struct binding *binding,
                         const struct difference *difference)
{
    bool moves_a_unique_value = false;
    for (size_t i = 0; i < binding->table->column_count; i++)
        moves_a_unique_value |=
            binding->unique[i] &&
            compare_differs_at(binding->table, difference->source.held, difference->target, i);
    return moves_a_unique_value && binding->merges && !may_cascade(repair, binding->table);
}

/* Fails at a value that no policy settles, and has each that one alters recorded. */
static bool fit(struct repair *repair, const struct pair_of_tables *tables, struct change *change,
                struct error *err)
{
    if (!tables->binding->fits)
        return true;
    altered_reset(&repair->altered);
    return altered_fit(&repair->altered, tables->binding, change, err) &&
           (repair->script_fd >= 0 || !repair->job->progress.epoch ||
            altered_flush(&repair->altered, err));
}

/* `moved_row` has the key, if the job has written to it since the target's row was read. */
static bool mend(struct repair *repair, const struct suspect *suspect, const struct cell *moved_row,
                 struct error *err)
{
    const struct pair_of_tables *tables = &suspect->pairing->tables;
    const struct table *table = tables->binding->table;
    const struct difference *difference = &suspect->difference;
    const struct cell *old = moved_row ? moved_row : difference->target;
    bool updates = old && difference->source.held && !moved_row &&
                   !must_replace(repair, tables->binding, difference);
    struct change change = {CHANGE_DELETE, .table = table, .before = old};
    bool ok = true;
    if (moved_row && may_cascade(repair, table)) /* It could only be replaced. */
        return true;
    repair->may_have_cascaded |= old && may_cascade(repair, table);
    begin(repair);
    if (repair->pass == PASS_WRITES) {
        suspect->pairing->verdict->repaired += repair->script_fd < 0 ? difference->copies : 0;
        change = (struct change){CHANGE_INSERT, .table = tables->staged,
                                 .after = difference->source.staged};
        ok = !change.after || fit(repair, tables, &change, err);
        change.before = updates ? old : NULL;
    }
    bool is_needed = repair->pass == PASS_WRITES ? change.after != NULL : old && !updates;
    for (uint64_t i = 0; ok && is_needed && i < difference->copies; i++)
        ok = emit(repair, table, &change, err);
    return ok || error_wrap(err, "repair %s", suspect->pairing->verdict->target);
}

static bool mend_suspect(void *repair, const struct suspect *suspect, struct error *err)
{
    return mend(repair, suspect, NULL, err);
}

bool repair_survey(struct repair *repair, struct survey *survey, struct error *err)
{
    if (!spill_size(&survey->suspects))
        return true;
    bool ok = find_foreign_keys(repair, err);
    for (repair->pass = 0; ok && repair->pass < PASS_COUNT; repair->pass++)
        ok = survey_visit(survey, mend_suspect, repair, err);
    return ok && end_passes(repair, err);
}

static bool mend_docket(struct repair *repair, const struct docket *docket, struct error *err)
{
    bool ok = find_foreign_keys(repair, err);
    for (repair->pass = 0; repair->pass < PASS_COUNT; repair->pass++) {
        for (size_t i = 0; ok && i < docket->by_key.count; i++) {
            const struct inquiry *inquiry = docket->by_key.entries[i].value;
            ok = !inquiry || inquiry->is_doubtful ||
                 mend(repair, &inquiry->suspect, inquiry->is_moved ? inquiry->key_row : NULL, err);
        }
    }
    return ok && end_passes(repair, err);
}

/* Every transaction of the job begins by updating its slot, so with all of them locked it waits. */
static void hold_job(struct job *job, struct writer *writer)
{
    job->progress.in_transaction = false;
    progress_begin(&job->progress);
    writer_add(writer, "UPDATE %t SET epoch = epoch WHERE job = %q AND worker > 0 AND worker < %u",
               (struct name){job->progress.db, OWN_PREFIX "_slots"}, job->progress.job,
               (uint64_t)FIRST_COPY_SLOT);
}

bool repair_docket(void *self, struct docket *docket, struct error *err)
{
    struct repair *repair = self;
    struct job *job = repair->job;
    bool has_any = false;
    for (size_t i = 0; i < docket->by_key.count; i++)
        has_any |= docket->by_key.entries[i].value != NULL;
    if (!has_any || repair->script_fd >= 0)
        return !has_any || mend_docket(repair, docket, err);
    /* Most of the log is read before the job is held. */
    char *near = NULL, *place = NULL;
    bool ok = standing_read(job, &job->writer, &near, err) &&
              (!near || settle_advance(docket, near, err)) &&
              (place = standing_await(job, &job->writer, hold_job, err)) &&
              settle_advance(docket, place, err) && mend_docket(repair, docket, err) &&
              (progress_commit(&job->progress, NULL, err) || error_wrap(err, "repair"));
    repair->is_begun = false;
    free(near);
    free(place);
    return ok;
}

bool repair_close(struct repair *repair, bool ok, struct error *err)
{
    if (ok && repair->script_fd >= 0) {
        buf_str(&repair->script, repair->is_begun ? "COMMIT;\n" : "-- No row needs repair.\n");
        ok = flush_script(repair, err);
    }
    buf_free(&repair->script);
    map_free(&repair->parents);
    map_free(&repair->children);
    altered_free(&repair->altered);
    return ok;
}
