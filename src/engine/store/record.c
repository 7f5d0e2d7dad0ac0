#include "engine/store/record.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/check.h"
#include "engine/status.h"
#include "engine/store/recorder.h"

enum {
    SYNC_PAUSE_MS = 5,
    ANNOUNCE_MS = 20,
    WAIT_MS = 1000,
};

struct record {
    struct spec *spec;
    char *identity;
    char *goal;  /* The end of the source's log when the run began; NULL for files. */
    char *start; /* The store's end at that time; NULL for a new store. */
    bool announced, caught_up;
};

static void prepare(void *context, struct capture_request *request)
{
    const struct record *self = context;
    if (spec_ends_when_caught_up(self->spec))
        request->until_checkpoint = self->goal;
}

static bool report(void *context, const struct batch *batch, struct error *err)
{
    (void)err;
    struct record *self = context;
    uint64_t rows = 0;
    for (size_t i = 0; i < batch->change_count; i++)
        rows += change_is_row(&batch->changes[i]);
    status_add_rows(rows);
    const struct change *last =
        batch->change_count ? &batch->changes[batch->change_count - 1] : NULL;
    if (last && self->goal)
        status_set_lag(last->kind == CHANGE_HEARTBEAT ? 0 : clock_wall_us() - last->txn->time_us);
    return true;
}

/* Speaks only of what has been synced, which readers can then count on. */
static void announce(struct record *self)
{
    const struct spec *spec = self->spec;
    struct store_survey survey;
    if (store_survey(spec->target.store, NULL, &survey, &(struct error){0}) && survey.last) {
        if (!self->announced)
            status_log_place(spec->source.driver->capture, "following the log from",
                             self->start ? self->start : survey.first, "");
        self->announced = true;
        self->caught_up =
            !self->goal || spec->source.driver->capture->contains(survey.last, self->goal);
        if (self->goal && self->caught_up)
            status_log_place(spec->source.driver->capture, "caught up at", survey.last, "");
    }
    arena_free(&survey.arena);
}

static bool precheck(struct record *self, const struct migrate_hooks *hooks, bool *refused,
                     struct error *err)
{
    struct job job;
    struct findings findings = {0};
    bool ok = job_open(&job, self->spec, err) && check_opened(&job, &findings, err);
    if (ok)
        hooks->checked(&findings);
    *refused = ok && findings_count(&findings, FINDING_ERROR) > 0;
    if (ok && !*refused && job.source) {
        self->identity = mem_strdup(job.from->describe->profile(job.source)->identity);
        self->goal = job.from->capture->log_end(job.source, err);
        ok = self->goal != NULL;
    }
    findings_free(&findings);
    job_close(&job);
    return ok;
}

static bool capture(struct record *self, struct error *err)
{
    struct spec *spec = self->spec;
    struct recorder *recorder = recorder_open(&(struct recorder_plan){spec,
                                                                      spec->target.store,
                                                                      self->identity,
                                                                      false,
                                                                      spec->store_keep_s,
                                                                      SYNC_PAUSE_MS,
                                                                      {prepare, report, self}},
                                              err);
    if (!recorder)
        return false;
    self->start = mem_strdup(store_checkpoint(recorder_writer(recorder)));
    if (self->start && spec->from)
        log_warn("the store has recorded progress, which wins over --from %s", spec->from);
    status_begin(STATUS_STREAMING, 0, 0);
    recorder_start(recorder);
    enum recorder_state state;
    while (!(state = recorder_join(recorder, self->caught_up ? WAIT_MS : ANNOUNCE_MS, err))) {
        if (!self->caught_up)
            announce(self);
    }
    bool ok = state == RECORDER_ENDED || (err->kind == ERROR_STOPPED && spec_is_endless(spec));
    struct error unsynced;
    if (!recorder_close(recorder, &unsynced)) {
        *err = unsynced;
        return false;
    }
    if (ok && !self->caught_up)
        announce(self);
    return ok;
}

static void say_where_it_stopped(const struct spec *spec)
{
    struct store_survey survey;
    if (store_survey(spec->target.store, NULL, &survey, &(struct error){0}) && survey.last)
        status_log_place(spec->source.driver->capture, "stopped at", survey.last,
                         "; the same command carries on from there");
    arena_free(&survey.arena);
}

bool record_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                struct error *err)
{
    struct record self = {spec};
    bool ok = precheck(&self, hooks, refused, err);
    if (ok && !*refused && hooks->plan) {
        buf_printf(hooks->plan, "capture %s into %s until %s; nothing has been written\n",
                   spec->source.display, spec->target.display,
                   spec->until ? spec->until : "stopped");
    } else if (ok && !*refused) {
        ok = capture(&self, err);
        status_begin(STATUS_IDLE, 0, 0);
        if (ok)
            say_where_it_stopped(spec);
    }
    free(self.identity);
    free(self.goal);
    free(self.start);
    return ok;
}
