/* Reverse sync is an ordinary job of the same name, whose progress is on the old source. */
#include "base/thread.h"
#include "engine/check.h"
#include "engine/cutover/state.h"
#include "engine/migrate.h"
#include "engine/status.h"

/* A copy of the reverse job's spec, which borrows all that it points to. */
static struct spec back_from(const struct cutover *self, const char *from)
{
    struct spec spec = *self->request->back;
    spec.from = from;
    spec.no_store = true;
    spec.stands_by = false;
    return spec;
}

static void rule_out(struct cutover *self, const char *why, const char *fix)
{
    struct cutover_report *report = self->report;
    if (!report->no_way_back)
        report->no_way_back =
            arena_printf(&report->arena, "%s%s%s", why, fix ? "; " : "", fix ? fix : "");
}

static void rule_out_by(struct cutover *self, const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        if (finding->level == FINDING_ERROR)
            rule_out(self,
                     arena_printf(&self->report->arena, "with the sides swapped, %s: %s",
                                  finding->object, finding->message),
                     finding->fix);
    }
}

/* The old source may have a job of this name from which it was itself once switched. */
static bool check_back(struct cutover *self, struct error *err)
{
    struct spec spec = back_from(self, "now");
    struct switch_record old = {0};
    struct findings findings = {0};
    struct job job;
    bool ok = job_open(&job, &spec, err) && progress_load(&job.progress, err) &&
              switch_load(&job, &old, err);
    if (ok && job.progress.exists && old.step != SWITCH_DONE)
        rule_out(self, "the source has progress of another job with this name",
                 "dbweir job remove clears it");
    progress_free(&job.progress);
    ok = ok && job_read_inventory(&job, err) && job_read_target(&job, err) &&
         check_job(&job, &findings, err);
    rule_out_by(self, &findings);
    if (!ok && !error_is_passing(err) && err->kind != ERROR_STOPPED) {
        ok = true;
        rule_out(self, err->message, err->hint[0] ? err->hint : NULL);
    }
    findings_free(&findings);
    switch_free(&old);
    job_close(&job);
    return ok;
}

static bool find_obstacle(struct cutover *self, struct error *err)
{
    const struct job *job = &self->job;
    const struct fence_ops *fence = job->from->fence;
    const char *fix = NULL;
    if (!self->request->back) {
        rule_out(self, self->request->no_way_back, NULL);
        return true;
    }
    if (job_has_one_server(job))
        rule_out(self, "both sides are on one server", NULL);
    if (job->progress.added)
        rule_out(self, "dbweir job add has widened the job", "give sync those tables too");
    if (objects_count(self, "trigger") || objects_count(self, "event"))
        rule_out(self, "the source's triggers or events would repeat what the target's have done",
                 "drop them there after the switch");
    if (self->report->no_way_back)
        return true;
    if (self->record.fences[SIDE_SOURCE] == FENCE_READ_ONLY && fence && fence->passes &&
        !fence->passes(job->source, &self->report->arena, &fix, err))
        return false;
    if (fix)
        rule_out(self, "the source's fence would stop the job's own account", fix);
    return check_back(self, err);
}

bool reverse_check(struct cutover *self, struct error *err)
{
    struct cutover_report *report = self->report;
    if (!self->request->reverses)
        return true;
    if (!find_obstacle(self, err))
        return false;
    report->reverse = report->no_way_back ? REVERSE_IMPOSSIBLE : REVERSE_POSSIBLE;
    if (report->no_way_back)
        findings_add(&report->findings, "reverse-sync", FINDING_WARNING, "target",
                     "its changes will not be sent back to the source: %s", report->no_way_back);
    else
        findings_add(&report->findings, "reverse-sync", FINDING_NOTE, "target",
                     "its changes can be sent back to the source after the switch");
    return true;
}

bool reverse_mark(struct cutover *self, struct error *err)
{
    const struct spec *back = self->request->back;
    self->record.reverses = self->report->reverse == REVERSE_POSSIBLE;
    mem_replace(&self->record.back_from, NULL);
    if (!back)
        return true;
    const struct capture_ops *ops = self->job.to->capture;
    char *end = ops->log_end(self->job.target, err);
    if (!end)
        return !self->record.reverses && !error_is_passing(err);
    struct buf pos = {0};
    ops->put_pos(&pos, end);
    self->record.back_from = buf_take(&pos);
    free(end);
    return true;
}

/* Creating a job clears the rest. */
static bool forget_old_job(struct spec *spec, struct error *err)
{
    struct job job = {spec, spec->source.driver, spec->target.driver};
    struct switch_record old = {0};
    bool ok = job_open_target(&job, err) && switch_load(&job, &old, err);
    if (ok && old.step == SWITCH_DONE) {
        static const char *const tables[] = {OWN_PREFIX "_jobs", OWN_PREFIX "_cutovers"};
        for (size_t i = 0; i < COUNT_OF(tables); i++)
            writer_add(&job.writer, "DELETE FROM %t WHERE job = %q",
                       (struct name){spec->progress_db, tables[i]}, spec->name);
        ok = writer_flush(&job.writer, err);
    }
    switch_free(&old);
    job_close(&job);
    return ok;
}

static void show_nothing(const struct findings *findings)
{
    (void)findings;
}

static void drop_message(void *context, enum log_level level, const char *text)
{
    (void)context;
    (void)level;
    (void)text;
}

/* A run that ends where it starts, and so writes no row. */
static bool make_job(struct cutover *self, struct error *err)
{
    struct spec spec = back_from(self, self->record.back_from);
    struct status status = {0};
    struct scope scope = {.log = drop_message, .status = &status}, *outer = scope_enter(&scope);
    bool refused = false;
    spec.until = spec.from;
    bool ok = forget_old_job(&spec, err) &&
              migrate_run(&spec, &(struct migrate_hooks){show_nothing}, &refused, err) && !refused;
    scope_enter(outer);
    map_free(&scope.warned);
    return ok;
}

bool reverse_record(struct cutover *self, struct error *err)
{
    if (!self->record.reverses)
        return true;
    if (self->request->back ? gate_lower(self, err) && make_job(self, err)
                            : error_set(err, ERROR_CONFIG, "%s", self->request->no_way_back))
        return true;
    if (error_is_passing(err) || err->kind == ERROR_STOPPED)
        return false;
    self->record.reverses = false;
    self->report->reverse = REVERSE_IMPOSSIBLE;
    rule_out(self, err->message, NULL);
    cutover_note_problem(self, "reverse sync could not be started: %s", err->message);
    return self->record.fences[SIDE_SOURCE] != FENCE_READ_ONLY ||
           gate_close(self, SIDE_SOURCE, err);
}
