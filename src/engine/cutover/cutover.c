/*
 * The steps, in order. Whatever ends them early, `resolve` goes by the record alone: before the
 * switch it undoes, and after it completes. A second run begins with the same call.
 *
 * The target is closed before the source, and each is opened only while the other is closed.
 */
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/cutover/state.h"
#include "engine/ddl/translated.h"
#include "engine/schema.h"

#include <signal.h>

enum {
    MOST_APPROACHES = 20,
    WATCH_POLL_MS = 5,
};

void cutover_report_free(struct cutover_report *report)
{
    findings_free(&report->findings);
    verdicts_free(&report->verdicts);
    arena_free(&report->arena);
}

void cutover_note_problem(struct cutover *self, const char *format, ...)
{
    struct cutover_report *report = self->report;
    va_list args;
    va_start(args, format);
    const char *text = arena_vprintf(&report->arena, format, args);
    va_end(args);
    *ARENA_PUSH(&report->arena, report->problems.items, report->problems.count) = text;
    log_warn("%s", text);
}

static void end_step(struct cutover *self, const char *name, const char *message)
{
    struct cutover_report *report = self->report;
    int64_t now_ms = clock_steady_ms();
    if (self->blocked_at_ms)
        *ARENA_PUSH(&report->arena, report->steps, report->step_count) =
            (struct cutover_step){name, now_ms - self->step_at_ms};
    self->step_at_ms = now_ms;
    if (message)
        log_info("%s", message);
}

static bool open_side(struct cutover *self, enum side side, struct error *err)
{
    if (!gate_open(self, side, side == SIDE_TARGET, err))
        return false;
    if (self->blocked_at_ms)
        self->report->blocked_ms = clock_steady_ms() - self->blocked_at_ms;
    end_step(self, "open",
             side == SIDE_TARGET ? "the target takes writes" : "the source takes writes again");
    self->blocked_at_ms = 0;
    return true;
}

/* The source need not wait for the rest: a job that could meet a trigger is sealed. */
static bool undo(struct cutover *self, bool source_is_open, struct error *err)
{
    struct switch_record *record = &self->record;
    if (!source_is_open && !open_side(self, SIDE_SOURCE, err))
        return false;
    if (record->step == SWITCH_SEALED) {
        if (!objects_drop(self, err) || !switch_save(&self->job, record, SWITCH_FENCED, err))
            return false;
        log_info("the job may write again");
    }
    if (!gate_open(self, SIDE_TARGET, false, err) || !gate_clear(self, SIDE_TARGET, err) ||
        !switch_save(&self->job, record, SWITCH_NONE, err))
        return false;
    log_info("the cut-over is undone");
    return true;
}

/* An exempt account, or a restart of the source, may have let some through. */
static bool find_late_writes(struct cutover *self, struct error *err)
{
    bool has_read = recent_read(self, err);
    if (self->recent.news)
        cutover_note_problem(self,
                             "the source has taken writes since the switch, which the target "
                             "lacks; dbweir tail with --from %s prints them",
                             self->recent.news);
    else if (!has_read && (error_is_passing(err) || err->kind == ERROR_STOPPED))
        return false;
    else if (!has_read)
        cutover_note_problem(self, "the source's log since the switch cannot be read: %s",
                             err->message);
    return true;
}

static bool complete(struct cutover *self, struct error *err)
{
    if (!find_late_writes(self, err) || !reverse_record(self, err))
        return false;
    if (self->record.reverses)
        log_info("the source has the starting place of reverse sync");
    return objects_complete(self, err) && gate_clear(self, SIDE_TARGET, err) &&
           switch_save(&self->job, &self->record, SWITCH_DONE, err);
}

static void report_switch(struct cutover *self, bool is_news)
{
    struct cutover_report *report = self->report;
    report->result = CUTOVER_SWITCHED;
    report->back_from = arena_strdup(&report->arena, self->record.back_from);
    if (self->record.reverses)
        report->reverse = is_news && self->job_is_elsewhere ? REVERSE_STARTED : REVERSE_RECORDED;
}

static bool resolve(struct cutover *self, bool source_is_open, struct error *err)
{
    enum switch_step step = self->record.step;
    bool ok = step == SWITCH_NONE || step == SWITCH_DONE ||
              (step < SWITCH_SWITCHED
                   ? undo(self, source_is_open, err)
                   : gate_close(self, SIDE_SOURCE, err) && open_side(self, SIDE_TARGET, err) &&
                         ready_plan(self, err) && complete(self, err));
    if (ok && step >= SWITCH_SWITCHED)
        report_switch(self, self->may_have_switched);
    return ok;
}

/* Ends whatever the steps are waiting for, at the time limit or on a request to stop. */
struct watchdog {
    struct cutover *cutover;
    struct scope scope; /* That of the steps. */
    int64_t deadline_ms;
    atomic_bool is_over; /* Whoever sets it first has its way. */
    bool has_bitten;
};

static void *watch(void *argument)
{
    struct watchdog *dog = argument;
    const struct cutover *self = dog->cutover;
    while (!dog->is_over && clock_steady_ms() < dog->deadline_ms && clock_sleep_ms(WATCH_POLL_MS))
        continue;
    if (atomic_exchange(&dog->is_over, true))
        return NULL;
    dog->has_bitten = true;
    dog->scope.stop = SIGALRM;
    /* The source's other connection is spared, to lift the fence. */
    self->job.from->scan->interrupt(self->job.source);
    self->job.to->scan->interrupt(self->job.target);
    self->job.to->scan->interrupt(self->admins[SIDE_TARGET]);
    return NULL;
}

static bool fence_source(struct cutover *self, struct error *err)
{
    const struct fence_ops *fence = self->job.from->fence;
    enum fence_kind kind = self->record.fences[SIDE_SOURCE];
    return (kind == FENCE_MANUAL || gate_close(self, SIDE_SOURCE, err)) &&
           (!fence || !fence->await_writers ||
            fence->await_writers(self->admins[SIDE_SOURCE], kind == FENCE_READ_ONLY, err));
}

static bool drain(struct cutover *self, struct error *err)
{
    return recent_read(self, err) && recent_drain(self, err);
}

/* Until it is sealed, an order may have the job empty a table to copy it again. */
static bool seal(struct cutover *self, struct error *err)
{
    struct job *job = &self->job;
    struct result rows = {0};
    objects_list_undo(self);
    if (!switch_save(job, &self->record, SWITCH_SEALED, err))
        return false;
    writer_add(&job->writer,
               "SELECT 1 FROM %t WHERE job = %q AND COALESCE(must_copy, 0) = 0 AND parked IS NULL",
               (struct name){job->progress.db, OWN_PREFIX "_jobs"}, job->progress.job);
    bool ok = writer_query(&job->writer, &rows, err) &&
              (rows.row_count ||
               error_set(err, ERROR_BUSY, "job %s has tables to copy again", job->progress.job));
    arena_free(&rows.arena);
    return ok;
}

static bool check_silence(struct cutover *self, struct error *err)
{
    bool ok = recent_read(self, err);
    if (!self->recent.news)
        return ok;
    error_format(err, ERROR_CONFIG, "%s: the source has taken a write past its fence",
                 self->recent.news);
    return error_hint(err,
                      "dbweir check lists the accounts that can, and a replica's threads can too");
}

static bool recheck(struct cutover *self, struct error *err)
{
    if (!recent_compare(self, err))
        return false;
    if (verdicts_result(&self->verdicts) == VERDICT_EQUAL)
        return true;
    if (!check_silence(self, err))
        return false;
    struct verdicts full = self->report->verdicts;
    self->report->verdicts = self->verdicts;
    self->verdicts = full;
    error_format(err, ERROR_DRIFT, "rows that have just been changed differ on the target");
    return error_hint(err, "dbweir verify --repair corrects them");
}

/* All that is done, before the switch, while neither side takes writes. */
static const struct blocked_step {
    const char *name;
    bool (*take)(struct cutover *self, struct error *err);
    const char *awaits, *message;
} blocked_steps[] = {
    {"fence", fence_source,
     "the fence, which a long statement, a table lock or an unfinished transaction holds up",
     "the source is fenced"},
    {"drain", drain, "the job to apply the last changes", "the target has the last change"},
    {"seal", seal, "the job's last transaction", "the job is sealed"},
    {"verify", recheck, "the last changed rows to be compared", "the last changed rows are equal"},
    {"counters", objects_advance_counters, "counters and sequences to be advanced",
     "counters and sequences are advanced"},
    {"objects", objects_create, "triggers, foreign keys and views to be created",
     "triggers, foreign keys and views are in place"},
    {"silence", check_silence, "the source's log", "nothing has come past the fence"},
    {"mark", reverse_mark, "the end of the target's log", "the target is ready"},
};

static bool take_blocked_steps(struct cutover *self, bool *was_cut_off, struct error *err)
{
    unsigned limit_s = self->request->limit_s;
    self->blocked_at_ms = self->step_at_ms = clock_steady_ms();
    struct watchdog dog = {self, .deadline_ms = self->blocked_at_ms + (int64_t)limit_s * 1000};
    pthread_t thread;
    thread_start(&thread, watch, &dog);
    struct scope *outer = scope_enter(&dog.scope);
    const struct blocked_step *step = NULL;
    bool ok = true;
    for (size_t i = 0; ok && i < COUNT_OF(blocked_steps); i++) {
        step = &blocked_steps[i];
        ok = step->take(self, err) && stop_check(err);
        end_step(self, step->name, ok ? step->message : NULL);
    }
    scope_enter(outer);
    dog.is_over = true;
    pthread_join(thread, NULL);
    map_free(&dog.scope.warned);
    *was_cut_off = dog.has_bitten;
    if (!dog.has_bitten)
        return ok;
    if (!stop_check(err))
        return false;
    error_format(err, ERROR_BUSY, "the time limit of %u s has passed, waiting for %s", limit_s,
                 step->awaits);
    return error_hint(err, "try again at a quieter time, or with a higher --time-limit");
}

/* Each round waits for what the source has by then, and so takes as long as a drain would. */
static bool approach(struct cutover *self, struct error *err)
{
    int64_t lag_ms = 0;
    for (int round = 0; round < MOST_APPROACHES; round++) {
        int64_t began_ms = clock_steady_ms();
        if (!drain(self, err))
            return false;
        lag_ms = clock_steady_ms() - began_ms;
        if (lag_ms <= (int64_t)self->request->limit_s * 1000 / 2 && (round || lag_ms < 100))
            return true;
    }
    error_format(err, ERROR_BUSY, "job %s stays %.1f s behind, which is over half the time limit",
                 self->spec->name, (double)lag_ms / 1000);
    return error_hint(err, "try again at a quieter time, or with a higher --time-limit");
}

static bool attempt(struct cutover *self, bool *was_cut_off, struct error *err)
{
    struct job *job = &self->job;
    if (!gate_save(self, SIDE_SOURCE, err) || !gate_save(self, SIDE_TARGET, err) ||
        !switch_save(job, &self->record, SWITCH_FENCED, err) || !gate_close(self, SIDE_TARGET, err))
        return false;
    log_info(self->record.fences[SIDE_TARGET] == FENCE_NONE ? "the cut-over has begun"
                                                            : "the target is fenced");
    /* A person's time does not count. */
    if (!approach(self, err) ||
        (self->record.fences[SIDE_SOURCE] == FENCE_MANUAL && !gate_close(self, SIDE_SOURCE, err)) ||
        !take_blocked_steps(self, was_cut_off, err))
        return false;
    if (self->request->rehearses)
        return undo(self, false, err);
    self->may_have_switched = true;
    if (!switch_save(job, &self->record, SWITCH_SWITCHED, err))
        return false;
    end_step(self, "switch", "the switch is committed");
    return open_side(self, SIDE_TARGET, err) && complete(self, err);
}

/* While we hold the source's lock, no other run can have switched. So the target need not answer.
 */
static bool open_source_at_once(struct cutover *self)
{
    const struct session_ops *session = self->job.from->session;
    struct error ignored;
    bool is_held;
    return self->blocked_at_ms && !self->may_have_switched && session &&
           session->is_fenced(self->admins[SIDE_SOURCE], "", &is_held, &ignored) &&
           open_side(self, SIDE_SOURCE, &ignored);
}

/* `err` is why the attempt ended. It stays the answer unless the switch has been made. */
static bool recover(struct cutover *self, bool was_cut_off, struct error *err)
{
    int signal = stop_requested();
    stop_request(0); /* It is obeyed once one side takes writes. */
    bool source_is_open = open_source_at_once(self), ok;
    struct retry retry = {self->spec->retry_for_s, .armed = true};
    struct error failure;
    do {
        ready_disconnect(self);
        ok = ready_connect(self, !was_cut_off, &failure) && resolve(self, source_is_open, &failure);
    } while (!ok && retry_again(&retry, &failure));
    if (!stop_requested())
        stop_request(signal);
    if (ok)
        return self->report->result == CUTOVER_SWITCHED;
    if (err->kind != ERROR_STOPPED)
        log_warn("%s", err->message);
    self->report->result = CUTOVER_UNFINISHED;
    *err = failure;
    return false;
}

/*
 * `err` says that the source lacks the job's place. It may be any server, so it is neither read nor
 * touched: the cut-over can end only on the target, and only if a person sees to the source.
 */
static bool end_without_source(struct cutover *self, struct error *err)
{
    const struct cutover_request *request = self->request;
    struct switch_record *record = &self->record;
    bool undoes = record->step < SWITCH_SWITCHED, agreed = !request->asks;
    if (record->step == SWITCH_DONE || error_is_passing(err) || err->kind == ERROR_STOPPED)
        return false;
    if (request->fences[SIDE_SOURCE].kind != FENCE_MANUAL || request->only_undoes != undoes ||
        request->rehearses)
        return error_hint(err,
                          "give the job's own source; if that has lost its place, --fence manual "
                          "%s --undo ends the cut-over on the target alone",
                          undoes ? "with" : "without");
    struct error cause = *err;
    log_warn("%s", cause.message);
    if (!agreed && !gate_ask("This ends the cut-over on the target alone.", &agreed, err))
        return false;
    if (!agreed) {
        *err = cause;
        return false;
    }
    record->fences[SIDE_SOURCE] = FENCE_MANUAL;
    if (undoes)
        return undo(self, false, err);
    record->reverses = false;
    mem_replace(&record->back_from, NULL);
    if (!open_side(self, SIDE_TARGET, err) || !gate_clear(self, SIDE_TARGET, err) ||
        !switch_save(&self->job, record, SWITCH_DONE, err))
        return false;
    cutover_note_problem(self, "the source's fence, its late writes and events, reverse sync and "
                               "the validation of foreign keys are left to you");
    report_switch(self, false);
    return true;
}

static bool take_up_earlier_run(struct cutover *self, struct error *err)
{
    const struct cutover_request *request = self->request;
    enum switch_step step = self->record.step;
    bool has_tables = step == SWITCH_NONE || ready_check_tables(self, err);
    if (!has_tables || (step != SWITCH_NONE && !ready_check_source(self, err))) {
        if (has_tables && end_without_source(self, err))
            return true;
        self->report->result = step == SWITCH_DONE ? CUTOVER_REFUSED : CUTOVER_UNFINISHED;
        return false;
    }
    if (step == SWITCH_DONE && !gate_confirm(self, err))
        return false;
    if (step >= SWITCH_SWITCHED && (request->rehearses || request->only_undoes)) {
        error_format(err, ERROR_CONFIG, "job %s has been switched, which cannot be undone",
                     self->spec->name);
        return error_hint(err, "run cutover without --rehearse and --undo to see it through; a "
                               "cut-over from the target to the source goes back");
    }
    if (step != SWITCH_NONE)
        log_info(step == SWITCH_DONE       ? "the job has been cut over already"
                 : step == SWITCH_SWITCHED ? "completing a cut-over that was cut short"
                                           : "undoing a cut-over that was cut short");
    if (resolve(self, false, err))
        return true;
    self->report->result = CUTOVER_UNFINISHED;
    return false;
}

static bool run(struct cutover *self, struct error *err)
{
    struct cutover_report *report = self->report;
    struct job *job = &self->job;
    bool ready, was_cut_off = false;
    if (!ready_connect(self, false, err) || !take_up_earlier_run(self, err))
        return false;
    if (self->request->only_undoes)
        report->result = CUTOVER_UNDONE;
    if (report->result != CUTOVER_REFUSED)
        return true;
    bool ok = ready_prepare(self, &ready, err);
    if (!ok || !ready)
        return ok;
    /* Hours may have passed. Views and routines that the source has gained may be in triggers. */
    report->result = CUTOVER_REFUSED;
    if (!runner_ensure(self, err) || !ready_plan(self, err) ||
        (!job_translates(job) && !schema_create_views(job, err)) || !approach(self, err))
        return false;
    report->result = CUTOVER_UNDONE;
    if (!attempt(self, &was_cut_off, err))
        return recover(self, was_cut_off, err);
    if (self->request->rehearses)
        report->result = CUTOVER_REHEARSED;
    else
        report_switch(self, true);
    return true;
}

bool cutover_run(struct spec *spec, const struct cutover_request *request,
                 struct cutover_report *report, struct error *err)
{
    struct cutover self = {spec, request, report};
    report->blocked_ms = -1;
    bool ok = run(&self, err);
    ready_disconnect(&self);
    runner_stop(self.runner);
    if (report->result == CUTOVER_UNFINISHED)
        log_warn("the cut-over is neither undone nor complete, and writes may be blocked; the same "
                 "command carries on");
    return ok;
}
