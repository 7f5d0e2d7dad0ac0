#include "engine/verify/verify.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/altered.h"
#include "engine/cutover/record.h"
#include "engine/ddl/translated.h"
#include "engine/verify/heal.h"
#include "engine/verify/repair.h"
#include "engine/verify/shape.h"
#include "engine/verify/standing.h"
#include "state/lock.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MOST_ROUNDS = 5,
    ROUND_PAUSE_MS = 200,
};

struct verification {
    struct spec *spec;
    const struct verify_request *request;
    struct repair repair;
    bool repairs, rechecks;
};

/* "equal" must not come from comparing less than was asked for. */
static bool check_scope(struct job *job, struct error *err)
{
    const struct inventory *inventory = &job->inventory;
    const struct selection *selection = &job->spec->stage.selection;
    if (!inventory->table_count) {
        error_format(err, ERROR_CONFIG,
                     "source %s has no table that is selected, so there is nothing to compare",
                     job->spec->source.display);
        return error_hint(err,
                          "check the database in its URL, --tables, and the account's privileges");
    }
    for (size_t i = 0; i < selection->include.count; i++) {
        const struct pattern *pattern = &selection->include.items[i];
        bool found =
            !pattern->exact_name ||
            (pattern->exact_db && !selection_has_table(selection, pattern->db, pattern->name));
        for (size_t at = 0; !found && at < inventory->table_count; at++) {
            const struct table *table = inventory->tables[at].table;
            found = pattern_matches(pattern, table->db, table->name, selection->fold);
        }
        if (!found) {
            error_format(err, ERROR_CONFIG, "the source has no table %s.%s", pattern->db,
                         pattern->name);
            return error_hint(err, "check its spelling in --tables, and the account's privileges");
        }
    }
    for (size_t i = 0; job_has_one_server(job) && i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table;
        struct name target = job_target_name(job, name_of(table));
        if (strcmp(target.db, table->db) == 0 && strcmp(target.name, table->name) == 0) {
            error_format(
                err, ERROR_CONFIG,
                "source and target are the same server, so %s.%s would be compared with itself",
                table->db, table->name);
            return error_hint(err, "check the target's URL");
        }
    }
    return true;
}

/* Fills `owners` with a job's name for each table of the target, the spec's own if it is one. */
static bool list_owners(struct job *job, struct map *owners, struct error *err)
{
    struct result rows = {0};
    writer_add(&job->writer, "SELECT job, db, name FROM %t WHERE state IN (%u, %u, %u)",
               (struct name){job->progress.db, OWN_PREFIX "_tables"}, (uint64_t)TABLE_COPYING,
               (uint64_t)TABLE_FOLLOWED, (uint64_t)TABLE_LOADING);
    bool ok = writer_query(&job->writer, &rows, err);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        void **slot = map_slot_named(owners, row[1].bytes, row[2].bytes);
        if (!*slot || strcmp(row->bytes, job->spec->name) == 0)
            *slot = arena_strdup(&job->arena, row->bytes);
    }
    arena_free(&rows.arena);
    return ok;
}

/* The job of that name if it has any of the tables, and otherwise the first that has. */
static const char *choose_job(struct job *job, const struct map *owners)
{
    const char *chosen = NULL;
    for (size_t i = 0; owners->count && i < job->inventory.table_count; i++) {
        struct name target = job_target_name(job, name_of(job->inventory.tables[i].table));
        const char *owner = map_get_named(owners, target.db, target.name);
        if (owner && (!chosen || strcmp(owner, job->spec->name) == 0))
            chosen = owner;
    }
    return chosen;
}

static bool find_job(struct verification *self, struct job *job, struct map *owners,
                     bool *is_running, struct error *err)
{
    const struct progress *progress = &job->progress;
    if (!list_owners(job, owners, err))
        return false;
    const char *name = choose_job(job, owners);
    job->progress.job = name ? name : progress->job;
    if (name && (!standing_load(job, err) || (progress->added && !job_read_inventory(job, err))))
        return false;
    if (!progress->checkpoint)
        return true;
    /* A paused job has no connection. */
    if (!progress_is_owned(progress, is_running, err))
        return false;
    *is_running |= self->request->as_of_job || lock_is_held(self->spec->state_dir);
    return job->from->capture->can_resume(job->source, progress->checkpoint, err);
}

/* A comparison can do without the job. A repair cannot, or the job would make its changes twice. */
static bool open_job(struct verification *self, struct job *job, struct map *owners,
                     bool *is_running, struct verdicts *verdicts, struct error *err)
{
    if (!job_open(job, self->spec, err) || !job_read_inventory(job, err) || !check_scope(job, err))
        return false;
    bool is_found = find_job(self, job, owners, is_running, err);
    if (!is_found && error_is_passing(err))
        return false;
    /* Also from a source that does not have the job's place, such as a restored backup. */
    struct error refusal;
    if (self->repairs && job->progress.exists && !switch_guard(job, &refusal)) {
        *err = refusal;
        return false;
    }
    if (!is_found) {
        bool has_another_source = job->progress.checkpoint && !err->code && !*is_running;
        if (self->repairs && self->repair.script_fd < 0 && !has_another_source) {
            error_prefix(err, "a repair must know where the target's job is");
            return error_hint(err, "use the job's own accounts, or --repair-sql");
        }
        free(verdicts->note);
        verdicts->note =
            mem_printf("any job on these tables was left out of account: %s", err->message);
        progress_free(&job->progress);
        map_clear(owners);
        *is_running = false;
    }
    return job->from->describe->sizes(job->source, &job->inventory, err) &&
           job_read_target(job, err);
}

static bool conclude(struct verification *self, struct survey *survey, struct error *err)
{
    struct job *job = survey->job;
    struct repair *repair = &self->repair;
    bool writes = self->repairs && repair->script_fd < 0;
    if (writes && job->progress.epoch && spill_size(&survey->suspects) &&
        !altered_prepare(job, err))
        return false;
    if (survey->as_of_job)
        return settle_all(survey, self->repairs ? repair_docket : NULL, repair, err);
    if (!survey_count(survey, err) || (self->repairs && !repair_survey(repair, survey, err)))
        return false;
    if (writes && repair->is_begun)
        writer_add(&job->writer, "COMMIT");
    repair->is_begun &= !writes;
    return writer_flush(&job->writer, err);
}

static bool is_open(const struct verdict *verdict)
{
    return !verdict->table || verdict->undecided || verdict->may_pass;
}

/* Its next run would make the changes since its checkpoint a second time, so it must skip them. */
static bool heal_stopped_job(struct job *job, struct verdicts *verdicts, struct error *err)
{
    char *mapping = mem_strdup(job->progress.mapping);

    log_info("job %s is behind the source and not running: it will carry on from the repaired rows",
             job->progress.job);
    bool ok = progress_claim(&job->progress, mapping, 0, err) && altered_prepare(job, err) &&
              translated_open(job, err);
    free(mapping);
    if (ok && !heal_run(job, false, verdicts, err)) {
        writer_reset(&job->writer);
        writer_add(&job->writer, "ROLLBACK");
        translated_close(job, &(struct error){0});
        return false;
    }
    return ok && translated_close(job, err);
}

static bool has_all_of_job(const struct job *job)
{
    struct buf mapping = {0};
    stage_describe(&job->spec->stage, &mapping);
    bool same = strcmp(job->progress.mapping, buf_text(&mapping)) == 0;
    buf_free(&mapping);
    return same && !job->progress.parked;
}

static bool run_round(struct verification *self, struct job *job, struct survey *survey,
                      struct verdicts *verdicts, struct error *err)
{
    const struct progress *progress = &job->progress;
    bool is_running = false, writes = self->repairs && self->repair.script_fd < 0;
    if (!open_job(self, job, &survey->owners, &is_running, verdicts, err))
        return false;
    bool is_behind = progress->checkpoint && job->inventory_at &&
                     !job->from->capture->contains(progress->checkpoint, job->inventory_at);
    bool heals = !is_running && is_behind && writes && has_all_of_job(job);
    bool goes_by_job =
        is_running || (progress->checkpoint && writes) || (is_behind && self->rechecks);
    survey->as_of_job =
        !heals && goes_by_job && job->from->scan->visible && job->from->capture->has_txn;
    if (writes && is_running && !survey->as_of_job)
        return error_set(err, ERROR_UNSUPPORTED,
                         "this source cannot be repaired from while job %s runs; stop it first",
                         progress->job);
    if (survey->as_of_job && !verdicts->by_target.count)
        log_info("comparing each row as of the place of job %s in the log", progress->job);
    if (is_behind && !survey->as_of_job && !heals && !verdicts->note)
        verdicts->note = mem_printf("job %s is not running, and the source's log has gone on since",
                                    progress->job);
    self->repair.job = job;
    survey_plan(survey, job, self->request->hashing, verdicts, is_open);
    if (!shape_compare(survey, err))
        return false;
    if (heals)
        return heal_stopped_job(job, verdicts, err);
    if (survey_run(survey, err) && conclude(self, survey, err))
        return true;
    return err->kind == ERROR_PURGED &&
           error_hint(
               err,
               "the job's place is older than the source's log: let it catch up, and verify again");
}

/* After a table has been altered under the comparison. */
static bool start_over(struct repair *repair, struct verdicts *verdicts, struct error *err)
{
    verdicts_free(verdicts);
    repair->script.len = 0;
    repair->is_begun = false;
    return repair->script_fd < 0 ||
           (lseek(repair->script_fd, 0, SEEK_SET) == 0 && ftruncate(repair->script_fd, 0) == 0) ||
           error_errno(err, errno, "--repair-sql %s", repair->script_path);
}

static bool run_rounds(struct verification *self, struct verdicts *verdicts, struct error *err)
{
    for (int round = 1;; round++) {
        struct job job;
        struct survey survey = {0};
        bool ok = run_round(self, &job, &survey, verdicts, err),
             has_doubts = !ok && err->kind == ERROR_RETRY;
        survey_free(&survey);
        job_close(&job);
        self->repair.job = NULL;
        if (has_doubts && !start_over(&self->repair, verdicts, err))
            return false;
        /* A script gets one round, or it would have the rows of a table without a key twice. */
        for (size_t i = 0; ok && self->repair.script_fd < 0 && i < verdicts->by_target.count; i++)
            has_doubts |= is_open(verdicts_at(verdicts, i));
        if (!has_doubts || round == MOST_ROUNDS)
            return ok;
        if (!clock_sleep_ms((int64_t)ROUND_PAUSE_MS * round))
            return stop_check(err);
    }
}

/* Rows that still differ are reported in place of those that did. */
static void take_second(void **first_slot, void **second_slot)
{
    struct verdict *first = *first_slot, *second = *second_slot;
    if (second->problem || verdict_differences(second)) {
        second->repaired = first->repaired;
        *first_slot = second;
        *second_slot = first;
        return;
    }
    first->is_mended = true;
    first->undecided = second->undecided;
    first->schema.count = 0;
    for (size_t i = 0; i < second->schema.count; i++)
        verdict_remark(first, &first->schema, "%s", second->schema.items[i]);
}

/* A trigger, a cascade, or a column that the target computes could leave a row wrong. */
static bool check_repairs(struct verification *self, struct verdicts *verdicts, struct error *err)
{
    const struct repair *repair = &self->repair;
    struct map_entry *entries = verdicts->by_target.entries,
                     *end = entries + verdicts->by_target.count;
    struct verdicts again = {0};
    bool has_any = false;
    for (const struct map_entry *entry = entries; entry < end; entry++) {
        const struct verdict *first = entry->value;
        struct verdict *second = mem_alloc(1, sizeof *second);
        bool is_touched =
            first->repaired || (repair->may_have_cascaded && !first->problem &&
                                map_get(&repair->children, entry->key, entry->key_len));
        second->target = arena_strdup(&second->arena, first->target);
        second->table = is_touched ? NULL : ""; /* See is_open. */
        has_any |= is_touched;
        *map_slot(&again.by_target, entry->key, entry->key_len) = second;
    }
    self->repairs = false;
    self->rechecks = true;
    bool ok = !has_any || run_rounds(self, &again, err);
    for (struct map_entry *entry = entries; ok && entry < end; entry++) {
        const struct verdict *second = map_get(&again.by_target, entry->key, entry->key_len);
        if (second && second->table && *second->table)
            take_second(&entry->value, map_slot(&again.by_target, entry->key, entry->key_len));
    }
    if (again.note)
        mem_replace(&verdicts->note, again.note);
    verdicts_free(&again);
    return ok;
}

bool verify_run(struct spec *spec, const struct verify_request *request, struct verdicts *out,
                struct error *err)
{
    const char *path = request->script_path;
    int fd = path ? open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600) : -1;
    if (path && fd < 0)
        return error_errno(err, errno, "--repair-sql %s", path);
    struct verification self = {spec, request, {NULL, fd, path}, request->repairs || path};
    bool ok = run_rounds(&self, out, err) &&
              (path || !request->repairs || check_repairs(&self, out, err));
    ok = repair_close(&self.repair, ok, err);
    if (fd >= 0 && close(fd) != 0 && ok)
        ok = error_errno(err, errno, "--repair-sql %s", path);
    return ok;
}
