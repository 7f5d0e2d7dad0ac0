#include "base/clock.h"
#include "base/log.h"
#include "engine/check.h"
#include "engine/control/steer.h"
#include "engine/cutover/state.h"
#include "engine/loop/pair.h"
#include "engine/verify/standing.h"

enum {
    YIELD_MS = 3000,
    YIELD_POLL_MS = 20,
};

/*
 * Ending the connection of an earlier run also ends whatever statement that has left on its way.
 * With a `refusal`, a holder that stays is spared.
 */
static bool take_lock(const struct driver *driver, void *conn, const char *lock,
                      const char *refusal, struct error *err)
{
    bool ok = true, is_held = refusal != NULL;
    for (int64_t began_ms = clock_steady_ms(); ok && is_held;) {
        ok = driver->session->is_fenced(conn, lock, &is_held, err) &&
             (!is_held || clock_sleep_ms(YIELD_POLL_MS) || stop_check(err));
        if (ok && is_held && clock_steady_ms() - began_ms > YIELD_MS)
            ok = error_set(err, ERROR_BUSY, "%s", refusal);
    }
    return ok && driver->session->fence(conn, lock, err);
}

static char *name_lock(const struct cutover *self, const char *job, const char *use)
{
    return mem_printf("%s.%s\ncutover %s", self->spec->progress_db, job, use);
}

static bool claim(struct cutover *self, const struct driver *driver, void *conn, const char *use,
                  bool yields, struct error *err)
{
    char *lock = name_lock(self, self->spec->name, use);
    bool ok = take_lock(driver, conn, lock,
                        yields ? "another dbweir cutover has taken this one over" : NULL, err);
    free(lock);
    return ok;
}

/* Such a fence is put back as it was found, whatever another job's cut-over has done meanwhile. */
static bool is_server_wide(const struct cutover *self, enum side side, enum fence_kind kind)
{
    const struct fence_ops *fence = cutover_driver(self, side)->fence;
    return kind == FENCE_READ_ONLY && fence && fence->save && !job_has_one_server(&self->job);
}

static bool claim_servers(struct cutover *self, struct error *err)
{
    static const char *const refusals[] = {"the source is in the cut-over of another job",
                                           "the target is in the cut-over of another job"};
    const struct switch_record *record = &self->record;
    bool ok = true;
    for (enum side side = SIDE_SOURCE; ok && side <= SIDE_TARGET; side++) {
        if (record->step != SWITCH_DONE &&
            (is_server_wide(self, side, self->request->fences[side].kind) ||
             (record->step != SWITCH_NONE && is_server_wide(self, side, record->fences[side]))))
            ok = take_lock(cutover_driver(self, side), self->admins[side], "\ncutover",
                           refusals[side], err);
    }
    if (!ok && err->kind == ERROR_BUSY)
        error_advise(err, "read_only is for the whole server, so run one after the other");
    return ok;
}

bool ready_check_tables(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    const struct progress *progress = &job->progress;
    if (!progress_load(&job->progress, err) || !job_select_added(job, err))
        return false;
    struct buf mapping = {0};
    stage_describe(&self->spec->stage, &mapping);
    bool ok = !progress->exists || strcmp(progress->mapping, buf_text(&mapping)) == 0;
    buf_free(&mapping);
    if (!ok) {
        error_format(err, ERROR_CONFIG, "the cut-over of job %s was for other tables or names: %s",
                     progress->job, progress->mapping);
        return error_hint(err, "repeat that job's arguments, or give this one's --name");
    }
    return true;
}

bool ready_check_source(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    const struct progress *progress = &job->progress;
    return !progress->checkpoint ||
           job->from->capture->can_resume(job->source, progress->checkpoint, err) ||
           err->kind == ERROR_PURGED || error_wrap(err, "job %s", progress->job);
}

bool ready_connect(struct cutover *self, bool yields, struct error *err)
{
    static const char *const uses[] = {"source", "target"};
    struct job *job = &self->job;
    bool ok =
        job_open(job, self->spec, err) && claim(self, job->to, job->target, "record", yields, err);
    for (enum side side = SIDE_SOURCE; ok && side <= SIDE_TARGET; side++) {
        const struct driver *driver = cutover_driver(self, side);
        const struct fence_request *fence = &self->request->fences[side];
        self->scopes[side] =
            (struct fence_scope){side == SIDE_SOURCE, self->spec->name, self->spec->progress_db,
                                 .limit_s = self->request->limit_s};
        if (!driver->session && !fence->has_admin)
            continue;
        self->admins[side] = driver->connect(&fence->admin, err);
        ok = self->admins[side] &&
             (!driver->session || claim(self, driver, self->admins[side], uses[side], false, err));
        if (!ok && fence->has_admin)
            error_prefix(err, "as --%s-admin %s", uses[side], fence->admin.user);
    }
    return ok && switch_load(job, &self->record, err) && claim_servers(self, err);
}

static void drop_plan(struct cutover *self)
{
    recent_close(&self->recent);
    survey_free(&self->survey);
    verdicts_free(&self->verdicts);
    arena_free(&self->objects.arena);
    self->survey = (struct survey){0};
    self->verdicts = (struct verdicts){0};
    self->objects = (struct conversion){0};
}

void ready_disconnect(struct cutover *self)
{
    if (!self->job.spec)
        return;
    drop_plan(self);
    switch_free(&self->record);
    for (enum side side = SIDE_SOURCE; side <= SIDE_TARGET; side++) {
        cutover_driver(self, side)->disconnect(self->admins[side]);
        self->admins[side] = NULL;
    }
    job_close(&self->job);
    self->job = (struct job){0};
}

static void list_tables(struct cutover *self)
{
    struct job *job = &self->job;
    struct name *names[2] = {0};
    size_t counts[2] = {0};
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        const struct job_table *table = job->progress.tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED && job_target_table(job, table->target))
            *ARENA_PUSH(&job->arena, names[SIDE_TARGET], counts[SIDE_TARGET]) = table->target;
    }
    for (size_t i = 0; i < job->inventory.table_count; i++)
        *ARENA_PUSH(&job->arena, names[SIDE_SOURCE], counts[SIDE_SOURCE]) =
            name_of(job->inventory.tables[i].table);
    for (size_t side = 0; side < 2; side++) {
        self->scopes[side].tables = names[side];
        self->scopes[side].table_count = counts[side];
    }
}

bool ready_plan(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    drop_plan(self);
    if (!standing_load(job, err) || !job_read_inventory(job, err) || !job_read_target(job, err))
        return false;
    list_tables(self);
    survey_plan(&self->survey, job, HASHING_NEVER, &self->verdicts, NULL);
    recent_open(self);
    return objects_plan(self, err);
}

static bool check_progress(struct cutover *self, struct error *err)
{
    struct findings *out = &self->report->findings;
    const struct progress *progress = &self->job.progress;
    const char *name = self->spec->name;
    struct card card = {0};
    bool is_running, ok = steer_look(self->spec->state_dir, &card, &is_running, err);
    if (!progress->exists) {
        findings_add(out, "job", FINDING_ERROR, name, "the target has no such job");
        findings_fix(out, "run migrate first, or give the job's --name and --progress-db");
    } else if (progress->must_copy || !progress->checkpoint) {
        findings_add(out, "job", FINDING_ERROR, name, "it has not finished copying its tables");
        findings_fix(out, "let migrate run until it has caught up");
    } else if (progress->parked) {
        findings_add(out, "job", FINDING_ERROR, name, "it has parked %s", progress->parked);
        findings_fix(out, "run migrate without --park");
    } else if (card.paused) {
        findings_add(out, "job", FINDING_ERROR, name, "it is paused");
        findings_fix(out, "dbweir job resume carries on");
    }
    card_free(&card);
    return ok;
}

/* One that was killed holds no lock, and its undo would lift our fence. */
static bool check_other_jobs(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    struct findings *out = &self->report->findings;
    struct result rows = {0};
    writer_add(&job->writer,
               "SELECT job, source_fence, target_fence FROM %t WHERE step > %u AND step < %u",
               (struct name){job->progress.db, OWN_PREFIX "_cutovers"}, (uint64_t)SWITCH_NONE,
               (uint64_t)SWITCH_DONE);
    bool ok = writer_query(&job->writer, &rows, err);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        bool shares[2], is_running = false;
        for (enum side side = SIDE_SOURCE; side <= SIDE_TARGET; side++)
            shares[side] = is_server_wide(self, side, self->request->fences[side].kind) &&
                           row[1 + side].bytes &&
                           strtol(row[1 + side].bytes, NULL, 10) == FENCE_READ_ONLY;
        /* One that runs beside us has another source, or it would have that server's lock. */
        char *lock = name_lock(self, row[0].bytes, "record");
        ok = job->to->session->is_fenced(job->target, lock, &is_running, err);
        free(lock);
        if (!ok || (!shares[SIDE_TARGET] && (!shares[SIDE_SOURCE] || is_running)))
            continue;
        findings_add(out, "fence", FINDING_ERROR, row[0].bytes,
                     "this job's cut-over was cut short, and may share read_only with ours");
        findings_fix(out, "run its cutover again first, or that with --undo");
    }
    arena_free(&rows.arena);
    return ok;
}

/* For the caller to free: the name that the other direction would have, were the job two-way. */
static char *name_other_way(const char *name)
{
    struct pair *pair = pair_new("");
    const char *suffix = pair->names[1];
    size_t len = strlen(name), stem = len - size_min(len, strlen(suffix));
    char *other = strcmp(name + stem, suffix) == 0 ? mem_printf("%.*s", (int)stem, name)
                                                   : mem_printf("%s%s", name, suffix);
    pair_free(pair);
    return other;
}

/* That direction's progress is on our source, where a one-way job's account may not see any. */
static bool check_one_way(struct cutover *self, struct error *err)
{
    if (self->job.from != self->job.to || job_has_one_server(&self->job))
        return true;
    struct findings *out = &self->report->findings;
    char *name = name_other_way(self->spec->name);
    struct spec spec = *self->spec;
    spec.target = self->spec->source;
    spec.name = name;
    struct job back = {&spec, self->job.to, self->job.from};
    bool ok = job_open_target(&back, err) && progress_load(&back.progress, err);
    if (back.progress.exists) {
        findings_add(out, "job", FINDING_ERROR, self->spec->name,
                     "it is two-way: job %s writes to the source, which the fence would stop",
                     name);
        findings_fix(out,
                     "both sides take writes, so it needs no cut-over; to make it one-way, stop it "
                     "once it has caught up, and run dbweir job remove %s",
                     name);
    }
    job_close(&back);
    free(name);
    return ok || (!error_is_passing(err) && err->kind != ERROR_STOPPED);
}

static void check_tables(struct cutover *self)
{
    for (size_t i = 0; i < self->verdicts.by_target.count; i++) {
        const struct verdict *verdict = verdicts_at(&self->verdicts, i);
        if (!verdict->problem)
            continue;
        findings_add(&self->report->findings, "target-table", FINDING_ERROR, verdict->table, "%s",
                     verdict->problem);
        findings_fix(&self->report->findings,
                     "let the job catch up, or have it copy the table again");
    }
}

static bool has_errors(const struct cutover *self)
{
    return findings_count(&self->report->findings, FINDING_ERROR) > 0;
}

static bool check(struct cutover *self, struct error *err)
{
    if (!check_identity(&self->job, err) || !check_progress(self, err) ||
        !check_other_jobs(self, err) || !check_one_way(self, err))
        return false;
    if (has_errors(self))
        return true;
    if (!runner_ensure(self, err) || !ready_plan(self, err))
        return false;
    check_tables(self);
    objects_check(self);
    return gate_check(self, SIDE_SOURCE, err) && gate_check(self, SIDE_TARGET, err) &&
           (has_errors(self) || reverse_check(self, err));
}

bool ready_prepare(struct cutover *self, bool *ready, struct error *err)
{
    const struct cutover_request *request = self->request;
    struct cutover_report *report = self->report;
    *ready = false;
    if (!check(self, err))
        return false;
    request->checked(&report->findings);
    if (has_errors(self))
        return true;
    if (request->verifies) {
        log_info("comparing every field while the source takes writes");
        if (!verify_run(self->spec, &(struct verify_request){request->hashing, .as_of_job = true},
                        &report->verdicts, err))
            return false;
        if (verdicts_result(&report->verdicts) != VERDICT_EQUAL)
            return true;
    }
    const char *question =
        arena_printf(&report->arena,
                     request->rehearses ? "This blocks writes to %s for up to %u s."
                                        : "This blocks writes to %s for good, and the target takes "
                                          "them within %u s.",
                     self->spec->source.display, request->limit_s);
    report->result = CUTOVER_DECLINED;
    *ready = !request->asks;
    return *ready || gate_ask(question, ready, err);
}
