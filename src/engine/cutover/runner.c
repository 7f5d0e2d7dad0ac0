/* Runs the job on a thread, for a cut-over that finds no other process doing so. */
#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/cutover/state.h"
#include "engine/migrate.h"
#include "engine/status.h"
#include "state/card.h"
#include "state/lock.h"

#include <signal.h>

enum {
    POLL_MS = 5
};

struct runner {
    struct spec *spec;
    struct card card;
    pthread_t thread;
    struct scope scope;
    struct status status;
    atomic_bool has_caught_up, has_ended;
    struct error err;
};

static void log_errors(const struct findings *findings)
{
    for (const struct finding *finding = findings->items;
         finding < findings->items + findings->count; finding++) {
        if (finding->level == FINDING_ERROR)
            log_warn("%s: %s", finding->object, finding->message);
    }
}

static void note_caught_up(void *context)
{
    ((struct runner *)context)->has_caught_up = true;
}

static void *run(void *argument)
{
    struct runner *runner = argument;
    struct migrate_hooks hooks = {log_errors, .caught_up = note_caught_up, .context = runner};
    bool refused = false;
    scope_enter(&runner->scope);
    if (migrate_run(runner->spec, &hooks, &refused, &runner->err) && !refused)
        error_format(&runner->err, ERROR_CONFIG, "it has been stopped");
    runner->has_ended = true;
    return NULL;
}

bool runner_check(struct runner *runner, struct error *err)
{
    if (!stop_check(err))
        return false;
    if (!runner || !runner->has_ended)
        return true;
    *err = runner->err;
    return error_wrap(err, "job %s", runner->spec->name);
}

static bool start(struct cutover *self, struct error *err)
{
    struct runner *runner = self->runner = mem_alloc(1, sizeof *runner);
    runner->spec = self->request->forward;
    runner->spec->stands_by = false;
    runner->scope = (struct scope){.label = "job", .status = &runner->status};
    /* `dbweir job` goes on seeing the job as its user started it. */
    if (card_load(&runner->card, runner->spec->state_dir, &(struct error){0}) &&
        runner->card.invocation)
        runner->spec->invocation = runner->card.invocation;
    log_info("job %s is not running, so this process runs it meanwhile", runner->spec->name);
    thread_start(&runner->thread, run, runner);
    while (!runner->has_caught_up) {
        if (!runner_check(runner, err))
            return false;
        clock_sleep_ms(POLL_MS);
    }
    return true;
}

bool runner_ensure(struct cutover *self, struct error *err)
{
    if (self->runner)
        return true;
    if (!progress_is_owned(&self->job.progress, &self->job_is_elsewhere, err))
        return false;
    self->job_is_elsewhere |= lock_is_held(self->spec->state_dir); /* It may be between attempts. */
    return self->job_is_elsewhere || start(self, err);
}

void runner_stop(struct runner *runner)
{
    if (!runner)
        return;
    runner->scope.stop = SIGTERM;
    pthread_join(runner->thread, NULL);
    map_free(&runner->scope.warned);
    card_free(&runner->card);
    free(runner);
}
