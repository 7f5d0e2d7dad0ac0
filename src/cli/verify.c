#include "cli/verify.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "cli/report.h"
#include "engine/status.h"
#include "engine/verify/verify.h"
#include "file/stream.h"
#include "job/request.h"

#include <signal.h>

static bool run(struct spec *spec, const struct settings *settings, bool as_of_job, bool json,
                struct buf *report, bool *refused, struct error *err)
{
    struct verify_request request = {(enum hashing)settings_choice(settings, OPTION_COMPARE_ON),
                                     settings_text(settings, OPTION_REPAIR) != NULL,
                                     settings_text(settings, OPTION_REPAIR_SQL), as_of_job};
    if (request.repairs && request.script_path)
        return error_set(
            err, ERROR_USAGE,
            "--repair-sql only writes the statements, so it does not go with --repair");
    struct verdicts verdicts = {0};
    bool ok = verify_run(spec, &request, &verdicts, err);
    *refused = ok && !report_verdicts(report, &verdicts, json);
    verdicts_free(&verdicts);
    return ok;
}

bool verify_command(struct spec *spec, const struct settings *settings, bool json,
                    struct buf *report, bool *refused, struct error *err)
{
    return run(spec, settings, false, json, report, refused, err);
}

/* It has a spec and a status of its own, since the job goes on using its. */
struct beside {
    struct settings settings;
    struct spec spec;
    bool json, is_endless, is_started, ok, refused;
    struct error err;
    pthread_t thread;
    struct scope scope;
    struct status status;
};

static void *compare(void *argument)
{
    struct beside *self = argument;
    struct buf report = {0};
    struct scope *outer = scope_enter(self->is_endless ? &self->scope : scope_current());
    log_info("verifying");
    self->ok =
        run(&self->spec, &self->settings, true, self->json, &report, &self->refused, &self->err) &&
        stream_to_stdout.write(NULL, report.data, report.len, &self->err);
    if (!self->ok && self->is_endless && self->err.kind != ERROR_STOPPED)
        log_warn("the verification failed, and the job goes on: %s", self->err.message);
    scope_enter(outer);
    buf_free(&report);
    return NULL;
}

static void on_caught_up(void *context)
{
    struct beside *self = context;
    self->is_started = self->is_endless;
    if (self->is_started)
        thread_start(&self->thread, compare, self);
}

bool verify_beside_job(struct spec *spec, const struct settings *settings, bool json,
                       struct migrate_hooks hooks, bool *refused, struct error *err)
{
    struct beside self = {*settings, .json = json, .is_endless = spec_is_endless(spec)};
    self.settings.command = COMMAND_VERIFY;
    self.settings.arena = (struct arena){0};
    self.scope = (struct scope){.label = scope_current() ? scope_current()->label : NULL,
                                .status = &self.status};
    hooks.caught_up = on_caught_up;
    hooks.context = &self;
    bool ok =
        request_build(&self.spec, &self.settings, err) && migrate_run(spec, &hooks, refused, err);
    if (self.is_started) {
        self.scope.stop = SIGTERM;
        pthread_join(self.thread, NULL);
    } else if (ok && !*refused && !hooks.plan && !self.is_endless) {
        compare(&self);
        ok = self.ok;
        *err = self.err;
    }
    /* A verification that was asked for and did not end is no yes. */
    *refused |= ok && !hooks.plan && (self.refused || !self.ok);
    map_free(&self.scope.warned);
    request_free(&self.spec);
    arena_free(&self.settings.arena);
    return ok;
}
