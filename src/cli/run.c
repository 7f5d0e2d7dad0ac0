#include "cli/run.h"

#include "base/log.h"
#include "cli/cutover.h"
#include "cli/display.h"
#include "cli/jobs.h"
#include "cli/logproxy.h"
#include "cli/report.h"
#include "cli/schema.h"
#include "cli/serve.h"
#include "cli/served.h"
#include "cli/store.h"
#include "cli/verify.h"
#include "engine/check.h"
#include "engine/loop/two_way.h"
#include "engine/migrate.h"
#include "engine/script/undo.h"
#include "engine/store/record.h"
#include "engine/tail.h"
#include "file/stream.h"
#include "job/cutover_request.h"
#include "job/debezium/connector.h"
#include "job/registry.h"
#include "job/request.h"
#include "plugin/load.h"

#include <unistd.h>

struct run {
    const struct settings *settings;
    struct spec spec;
    struct buf report; /* For standard output, once the progress display has gone. */
    bool refused;
};

static bool is_terminal(int fd)
{
    const char *kind = getenv("TERM");
    return isatty(fd) && !(kind && strcmp(kind, "dumb") == 0);
}

static bool has(const struct run *run, enum option_id id)
{
    return settings_text(run->settings, id) != NULL;
}

static bool wants_json(const struct run *run, bool *json, struct error *err)
{
    const char *format = settings_text(run->settings, OPTION_FORMAT);
    int choice = format ? choice_find("text|json", format, strlen(format)) : 0;
    *json = choice == 1;
    return choice >= 0 ||
           error_set(err, ERROR_USAGE, "--format %s is not one of text|json", format);
}

static bool run_forward(struct run *run, bool *turns, struct error *err)
{
    struct migrate_hooks hooks = {report_log_findings,
                                  has(run, OPTION_DRY_RUN) ? &run->report : NULL, .turns = turns};
    bool json;
    if (has(run, OPTION_VERIFY))
        return wants_json(run, &json, err) &&
               verify_beside_job(&run->spec, run->settings, json, hooks, &run->refused, err);
    if (run->spec.pair)
        return two_way_run(&run->spec, &hooks, &run->refused, err);
    return (run->spec.target.store ? record_run : migrate_run)(&run->spec, &hooks, &run->refused,
                                                               err);
}

static bool run_migrate(struct run *run, struct error *err)
{
    bool turns = false;
    return run_forward(run, &turns, err) &&
           (!turns || cutover_turn(&run->spec, run->settings, &run->refused, err));
}

static bool run_sync(struct run *run, struct error *err)
{
    struct proxy_server *server;
    bool ok =
        logproxy_start_beside(run->settings, &run->spec, &server, err) && run_migrate(run, err);
    proxy_server_stop(server);
    return ok;
}

static bool run_verify(struct run *run, struct error *err)
{
    bool json;
    return wants_json(run, &json, err) &&
           verify_command(&run->spec, run->settings, json, &run->report, &run->refused, err);
}

static bool run_check(struct run *run, struct error *err)
{
    struct findings findings = {0};
    const char *format = settings_text(run->settings, OPTION_FORMAT);
    bool is_of_messages = format && format == run->spec.format, json = false;
    bool ok = (is_of_messages || wants_json(run, &json, err)) &&
              check_run(&run->spec, &findings, err) &&
              cutover_check(&run->spec, run->settings, &findings, err);
    run->refused = ok && !report_findings(&run->report, &findings, json);
    findings_free(&findings);
    return ok;
}

static bool run_schema(struct run *run, struct error *err)
{
    bool json;
    return wants_json(run, &json, err) &&
           schema_command(&run->spec, run->settings, json, &run->report, err);
}

static bool run_cutover(struct run *run, struct error *err)
{
    bool json;
    return wants_json(run, &json, err) &&
           cutover_command(&run->spec, run->settings, json, &run->refused, err);
}

static bool run_undo(struct run *run, struct error *err)
{
    struct spec *spec = &run->spec;
    const char *format = settings_text(run->settings, OPTION_FORMAT);
    if (format && choice_find("sql", format, strlen(format)) < 0)
        return error_set(err, ERROR_USAGE, "--undo prints SQL, and not --format %s", format);
    if (spec->follow)
        return error_set(err, ERROR_USAGE,
                         "--undo starts with the last change, so cannot --follow");
    if (!spec->from && !spec->source.path_count) {
        error_format(err, ERROR_USAGE, "--undo needs --from, the first change to reverse");
        return error_hint(err,
                          "tail --from time:2026-01-31T08:00:00Z prints the pos of each change");
    }
    if (!spec->until)
        spec->until = "caught-up";
    return undo_run(spec, &stream_to_stdout, NULL, err);
}

static bool run_events(struct run *run, struct error *err)
{
    struct events_output output = {.heartbeats = has(run, OPTION_HEARTBEATS),
                                   .outlet = &stream_to_stdout};
    if (!wants_json(run, &output.json, err))
        return false;
    output.json |= !has(run, OPTION_FORMAT) && !isatty(STDOUT_FILENO);
    output.bigint_strings = run->spec.encoding.bigint_strings;
    struct capture_request request = spec_capture_request(&run->spec);
    return run->spec.source.driver->capture->events(&request, &output, err) ||
           (err->kind == ERROR_STOPPED && spec_is_endless(&run->spec));
}

static bool run_tail(struct run *run, struct error *err)
{
    if (has(run, OPTION_UNDO))
        return run_undo(run, err);
    struct encoder_options wanted = run->spec.encoding;
    wanted.colour = is_terminal(STDOUT_FILENO) && !getenv("NO_COLOR");
    const char *format = settings_text(run->settings, OPTION_FORMAT);
    if (!format)
        format = isatty(STDOUT_FILENO) ? "text" : "json";
    struct tail_output output = {registry_open_encoder(format, &wanted, err), &wanted,
                                 &stream_to_stdout};
    if (!output.encoder)
        return false;
    bool ok = tail_run(&run->spec, &output, err);
    output.encoder->close(output.encoder);
    return ok;
}

static bool run_store(struct run *run, struct error *err)
{
    bool json;
    return wants_json(run, &json, err) &&
           store_command_run(run->settings, json, &run->report, &run->refused, err);
}

static bool run_status(struct run *run, struct error *err)
{
    bool json;
    return wants_json(run, &json, err) &&
           (has(run, OPTION_WATCH)
                ? jobs_watch(run->settings, json, is_terminal(STDOUT_FILENO), err)
                : jobs_show(run->settings, json, &run->report, err));
}

static bool run_serve(struct run *run, struct error *err)
{
    return serve_command(run->settings, err);
}

static bool run_job(struct run *run, struct error *err)
{
    return jobs_steer(run->settings, &run->report, err);
}

/* Only a warning, since a job file may give one option to targets of several kinds. */
static void warn_of_idle_options(const struct run *run)
{
    const struct spec *spec = &run->spec;
    enum command_id command = run->settings->command;
    for (enum option_id id = 0; command <= COMMAND_SYNC && id < OPTION_COUNT; id++) {
        bool is_for_stream = id == OPTION_FORMAT_OPTION || id == OPTION_MARKERS ||
                             id == OPTION_HEARTBEATS || id == OPTION_JSON_BIGINT ||
                             (id == OPTION_FORMAT && !has(run, OPTION_VERIFY));
        bool is_idle = options[id].for_target ? !spec->target.driver || !spec->target.driver->group
                                              : is_for_stream && !spec_publishes(spec);
        if (is_idle && run->settings->values[id].count)
            log_warn("--%s has no effect on %s", options[id].name, spec->target.display);
    }
}

struct run *run_new(struct settings *settings, struct error *err)
{
    struct run *run = mem_alloc(1, sizeof *run);
    run->settings = settings;
    if (settings_choice(settings, OPTION_LOG_FORMAT) == 1)
        log_use_json();
    if ((commands[settings->command].arguments || request_build(&run->spec, settings, err)) &&
        serve_beside_job(settings, err)) {
        warn_of_idle_options(run);
        return run;
    }
    run_free(run);
    return NULL;
}

void run_free(struct run *run)
{
    if (run)
        request_free(&run->spec);
    free(run);
}

struct spec *run_spec(struct run *run)
{
    return &run->spec;
}

/* A client library may be told to by its own settings, and a plug-in may do anything. */
static bool may_verify(const struct endpoint *endpoint)
{
    return endpoint->tls >= TLS_VERIFY_CA || endpoint_property(endpoint, "config") ||
           endpoint_property(endpoint, "security.protocol") || getenv("PGSSLROOTCERT") ||
           (endpoint->driver && strcmp(endpoint->driver->name, driver_for_plugin_sink.name) == 0);
}

/* It may if its servers are not known yet, or if it runs code of the user's. */
bool run_verifies_tls(const struct run *run)
{
    const struct settings *settings = run->settings;
    return commands[settings->command].arguments || has(run, OPTION_TRANSFORM_PLUGIN) ||
           cutover_request_runs_command(settings) || may_verify(&run->spec.source) ||
           may_verify(&run->spec.target);
}

void run_set_up(bool quiet, bool verifies_tls)
{
    log_configure(is_terminal(STDERR_FILENO), quiet);
    /* For each connection, the TLS library would read every authority that the system trusts. */
    if (!verifies_tls)
        setenv("SSL_CERT_FILE", "/dev/null", 1);
}

bool run_go(struct run *run, bool alone, bool *refused, struct error *err)
{
    static bool (*const runners[COMMAND_COUNT])(struct run * run, struct error * err) = {
        [COMMAND_MIGRATE] = run_migrate, [COMMAND_COPY] = run_migrate,
        [COMMAND_SYNC] = run_sync,       [COMMAND_VERIFY] = run_verify,
        [COMMAND_CHECK] = run_check,     [COMMAND_TAIL] = run_tail,
        [COMMAND_EVENTS] = run_events,   [COMMAND_STORE] = run_store,
        [COMMAND_STATUS] = run_status,   [COMMAND_JOB] = run_job,
        [COMMAND_SCHEMA] = run_schema,   [COMMAND_SERVE] = run_serve,
        [COMMAND_CUTOVER] = run_cutover,
    };
    enum command_id command = run->settings->command;
    struct display *display =
        has(run, OPTION_QUIET) || served_is_child() || commands[command].target != TARGET_REQUIRED
            ? NULL
            : display_start(alone && is_terminal(STDERR_FILENO));
    bool ok = connector_fetch_history(&run->spec, run->settings, err) && runners[command](run, err);
    display_stop(display);
    ok = ok && stream_to_stdout.write(NULL, run->report.data, run->report.len, err);
    *refused = run->refused;
    buf_free(&run->report);
    return ok;
}

bool run_command(struct settings *settings, bool *refused, struct error *err)
{
    struct run *run = run_new(settings, err);
    if (run)
        run_set_up(has(run, OPTION_QUIET), run_verifies_tls(run));
    bool ok = run && run_go(run, true, refused, err);
    run_free(run);
    return ok;
}
