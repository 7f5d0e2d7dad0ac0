/*
 * What can be dropped again is created before the switch, while the job is sealed, so that a
 * refusal undoes the cut-over and a rehearsal meets it too. Events would run at once, so they wait.
 */
#include "base/log.h"
#include "engine/cutover/state.h"
#include "engine/ddl/translated.h"
#include "engine/schema.h"

enum {
    MOST_DROP_TRIES = 10
};

/* The job's account need not be able to see triggers and events. */
static bool convert_programs(struct cutover *self, struct conversion *out, struct error *err)
{
    struct job *job = &self->job;
    void *own = job->source;
    job->source = self->admins[SIDE_SOURCE] ? self->admins[SIDE_SOURCE] : own;
    bool ok = schema_convert_objects(job, out, err);
    job->source = own;
    return ok || error_wrap(err, "read the source's triggers, events and views");
}

/* Leaves out the steps of `phase` from the `first` on. */
static void cancel(struct conversion *objects, size_t first, enum step_phase phase)
{
    for (size_t i = first; i < objects->step_count; i++) {
        if (objects->steps[i].phase == phase)
            objects->steps[i].phase = STEP_TABLE;
    }
}

/* As translated_close finds them. A table that the user has made gets only its foreign keys. */
static bool convert_tables(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    const struct survey *survey = &self->survey;
    struct catalog parents = {0};
    size_t fate_count = self->objects.fate_count;
    for (size_t i = 0; i < survey->pairing_count; i++)
        catalog_put(&parents, survey->pairings[i].tables.staged);
    bool ok = true;
    for (size_t i = 0; ok && i < survey->pairing_count; i++) {
        const struct table *table = survey->pairings[i].sources[0]->table;
        const struct job_table *record = job_find_table(job, name_of(table));
        size_t first = self->objects.step_count;
        ok = translated_convert(job, table, &parents, &self->objects, err);
        if (!record || !record->created)
            cancel(&self->objects, first, STEP_CUTOVER);
    }
    self->objects.fate_count = fate_count; /* The job has told of those. */
    catalog_free(&parents);
    return ok;
}

bool objects_plan(struct cutover *self, struct error *err)
{
    if (!convert_programs(self, &self->objects, err))
        return false;
    if (!self->request->creates_triggers)
        cancel(&self->objects, 0, STEP_CUTOVER);
    return !job_translates(&self->job) || convert_tables(self, err);
}

void objects_check(struct cutover *self)
{
    struct findings *out = &self->report->findings;
    for (size_t i = 0; self->request->creates_triggers && i < self->objects.fate_count; i++) {
        const struct fate *fate = &self->objects.fates[i];
        if (fate->fidelity == FIDELITY_NOT_CONVERTED)
            findings_add(out, "conversion", FINDING_WARNING, fate->object,
                         "the target will not have this %s: %s", fate->kind, fate->note);
    }
}

size_t objects_count(const struct cutover *self, const char *kind)
{
    size_t count = 0;
    for (size_t i = 0; i < self->objects.fate_count; i++)
        count += strcmp(self->objects.fates[i].kind, kind) == 0;
    return count;
}

static bool is_sequence(const struct conversion *objects, const struct ddl_step *step)
{
    for (size_t i = 0; step->phase == STEP_VIEW && i < objects->fate_count; i++) {
        if (strcmp(objects->fates[i].kind, "sequence") == 0 &&
            strcmp(objects->fates[i].object, step->object) == 0)
            return true;
    }
    return false;
}

static bool is_made_sealed(const struct conversion *objects, const struct ddl_step *step)
{
    return step->undo && step->phase >= STEP_FOREIGN_KEY && !is_sequence(objects, step);
}

/* For the first `count` steps. */
static void list_undo(struct cutover *self, size_t count)
{
    const struct conversion *objects = &self->objects;
    self->record.undo.len = 0;
    for (size_t i = count; i--;) {
        const struct ddl_step *step = &objects->steps[i];
        if (is_made_sealed(objects, step))
            buf_add(&self->record.undo, step->undo, strlen(step->undo) + 1);
    }
}

/* Translated objects belong to the job's tables or are marked, and the job itself drops them. */
void objects_list_undo(struct cutover *self)
{
    list_undo(self, job_translates(&self->job) ? self->objects.step_count : 0);
}

/* Any other is known only by its name, and so is listed no sooner than it is created. */
static bool save_undo(struct cutover *self, const struct ddl_step *last, struct error *err)
{
    size_t count = (size_t)(last - self->objects.steps) + 1;
    list_undo(self, job_translates(&self->job) ? self->objects.step_count : count);
    return switch_save(&self->job, &self->record, SWITCH_SEALED, err);
}

static bool run(struct cutover *self, const char *settings, const char *sql, struct error *err)
{
    struct buf script = {0};
    buf_printf(&script, "%s%s", settings ? settings : "", sql);
    bool ok = self->job.to->session->run_ddl(self->admins[SIDE_TARGET], &script, err);
    buf_free(&script);
    return ok;
}

static bool exists_already(const struct cutover *self, const struct error *err)
{
    return self->job.to->session->is_name_taken(err);
}

static bool create(struct cutover *self, struct ddl_step *step, struct error *err)
{
    if (!job_translates(&self->job) && !save_undo(self, step, err))
        return false;
    if (run(self, step->settings, step->sql, err))
        return true;
    if (step->phase == STEP_VIEW && !error_is_passing(err)) {
        if (!exists_already(self, err))
            cutover_note_problem(self, "%s is not created: %s", step->object, err->message);
        return true;
    }
    /* Whatever the reason for a refusal, anything of that name is then not ours to drop. */
    if (err->kind != ERROR_TRANSIENT) {
        step->undo = NULL;
        save_undo(self, step, &(struct error){0});
    }
    if (error_is_passing(err))
        return false;
    if (step->phase == STEP_CUTOVER)
        error_advise(err, "--target-admin names another account for it, and --no-triggers leaves "
                          "the source's triggers to you");
    return error_wrap(err, "create %s", step->object);
}

bool objects_create(struct cutover *self, struct error *err)
{
    const struct conversion *objects = &self->objects;
    bool ok = true;
    for (size_t i = 0; ok && i < objects->step_count; i++)
        ok = !is_made_sealed(objects, &objects->steps[i]) || create(self, &objects->steps[i], err);
    return ok;
}

/* The source is open, so the sealed job may try a transaction, which can deadlock with a drop. */
static bool drop(struct cutover *self, const char *sql, struct error *err)
{
    for (int tries = 1; !run(self, NULL, sql, err); tries++) {
        if (err->kind != ERROR_RETRY || tries == MOST_DROP_TRIES)
            return error_wrap(err, "%.200s", sql);
    }
    return true;
}

bool objects_drop(struct cutover *self, struct error *err)
{
    const char *sql = buf_text(&self->record.undo), *end = sql + self->record.undo.len;
    for (; sql < end; sql += strlen(sql) + 1) {
        if (!drop(self, sql, err))
            return false;
    }
    self->record.undo.len = 0;
    return true;
}

/* The source's may be past its rows, and the application must not meet a number twice. */
static bool advance_counter(struct job *job, const struct pairing *pairing, struct error *err)
{
    const struct table *staged = pairing->tables.staged;
    bool counts = false;
    for (size_t i = 0; i < staged->column_count; i++)
        counts |= staged->columns[i].auto_increment;
    uint64_t highest = 0, next = 0;
    for (size_t i = 0; counts && i < pairing->source_count; i++) {
        if (!job->from->describe->counter(job->source, name_of(pairing->sources[i]->table), &next,
                                          err))
            return false;
        highest = next > highest ? next : highest;
    }
    if (counts && job_translates(job)) {
        translated_add_counter(job, pairing->sources[0]->table, highest);
    } else if (highest) {
        if (!job->to->describe->counter(job->target, name_of(staged), &next, err))
            return false;
        if (next < highest)
            writer_add(&job->writer, "ALTER TABLE %t AUTO_INCREMENT = %u", name_of(staged),
                       highest);
    }
    return writer_flush(&job->writer, err);
}

/* Their definitions say where they are, so those are read again. */
static bool advance_sequences(struct cutover *self, struct error *err)
{
    struct conversion now = {0};
    bool ok = convert_programs(self, &now, err);
    for (size_t i = 0; ok && i < now.step_count; i++) {
        const struct ddl_step *step = &now.steps[i];
        ok = !is_sequence(&now, step) ||
             ((!step->undo || run(self, NULL, step->undo, err)) &&
              run(self, step->settings, step->sql, err)) ||
             error_wrap(err, "advance %s", step->object);
    }
    arena_free(&now.arena);
    return ok;
}

bool objects_advance_counters(struct cutover *self, struct error *err)
{
    for (size_t i = 0; i < self->survey.pairing_count; i++) {
        const struct pairing *pairing = &self->survey.pairings[i];
        if (!advance_counter(&self->job, pairing, err))
            return error_wrap(err, "advance the counter of %s", pairing->verdict->target);
    }
    return !objects_count(self, "sequence") || advance_sequences(self, err);
}

bool objects_complete(struct cutover *self, struct error *err)
{
    for (size_t i = 0; i < self->objects.step_count; i++) {
        const struct ddl_step *step = &self->objects.steps[i];
        bool validates = step->phase == STEP_VALIDATE;
        if ((!validates && (step->phase != STEP_CUTOVER || step->undo)) ||
            run(self, step->settings, step->sql, err) || exists_already(self, err))
            continue;
        if (error_is_passing(err))
            return false;
        cutover_note_problem(self,
                             validates ? "%s holds only for new rows: %s" : "%s is not created: %s",
                             step->object, err->message);
    }
    return true;
}
