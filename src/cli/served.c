#include "cli/served.h"

#include "base/lines.h"
#include "base/log.h"
#include "cli/cutover.h"
#include "cli/run.h"
#include "engine/control/control.h"
#include "engine/control/steer.h"
#include "engine/loop/pair.h"
#include "file/stream.h"
#include "job/file/load.h"
#include "job/request.h"
#include "web/child.h"
#include "web/member.h"

#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <unistd.h>

enum {
    SHOWN_RECORDS = 200,
    SHOWN_CHARACTERS = 2000,
};

static bool is_child;
static char task[16];

static void announce(const char *state_dir)
{
    struct buf line = {0};
    char *dir = realpath(state_dir, NULL);
    lines_put(&line, "state", dir);
    fputs(buf_text(&line), stderr);
    free(dir);
    buf_free(&line);
}

void served_set_up(void)
{
    const char *server = getenv(CHILD_SERVER_VARIABLE), *given = getenv(CHILD_TASK_VARIABLE);
    if (!server)
        return;
    is_child = true;
    snprintf(task, sizeof task, "%s", given ? given : "");
    prctl(PR_SET_NAME, "dbweir");
    prctl(PR_SET_PDEATHSIG, SIGTERM);
    if (getppid() != strtol(server, NULL, 10)) /* It has died already. */
        raise(SIGTERM);
    unsetenv(CHILD_SERVER_VARIABLE); /* Our own children are not the server's. */
    unsetenv(CHILD_TASK_VARIABLE);
    log_use_json();
    control_on_open = announce;
}

bool served_is_child(void)
{
    return is_child;
}

bool served_has_task(void)
{
    return *task;
}

static bool report_schema(struct job_draft *draft, size_t target, struct error *err)
{
    struct settings settings = {0};
    const char *to = draft_value(draft, target, OPTION_TARGET);
    to = to ? to : draft_value(draft, 0, OPTION_TARGET);
    draft->command = COMMAND_SCHEMA;
    draft_settle(draft, draft->target_count ? target : 0, SIZE_MAX, &settings);
    settings.values[OPTION_FORMAT].count = settings.values[OPTION_TO].count = 0;
    bool ok = (to || error_set(err, ERROR_USAGE, "the job has no target")) &&
              settings_add(&settings, OPTION_FORMAT, "json", err) &&
              settings_add(&settings, OPTION_TO, to, err) &&
              run_command(&settings, &(bool){false}, err);
    arena_free(&settings.arena);
    return ok;
}

struct record_kind {
    const char *name, *table, *columns[9];
};

static bool put_records(struct job *job, const struct record_kind *kind, struct buf *out,
                        struct error *err)
{
    struct name table = {job->spec->progress_db, kind->table};
    struct result found = {0}, rows = {0};
    writer_add(
        &job->writer,
        "SELECT 1 FROM information_schema.tables WHERE table_schema = %q AND table_name = %q",
        table.db, table.name);
    bool ok = writer_query(&job->writer, &found, err);
    if (ok && found.row_count) {
        struct buf list = {0};
        for (const char *const *column = kind->columns; *column; column++)
            buf_printf(&list, "%sLEFT(%s, %d)", list.len ? ", " : "", *column, SHOWN_CHARACTERS);
        writer_add(&job->writer,
                   "SELECT %s FROM %t WHERE job = %q ORDER BY epoch DESC, seq DESC LIMIT %u",
                   buf_text(&list), table, job->spec->name, (uint64_t)SHOWN_RECORDS);
        ok = writer_query(&job->writer, &rows, err);
        buf_free(&list);
    }
    buf_printf(out, ",\"%s\":[", kind->name);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        for (size_t at = 0; at < rows.column_count; at++)
            member_text(out,
                        at  ? ","
                        : i ? ",{"
                            : "{",
                        kind->columns[at], result_row(&rows, i)[at].bytes);
        buf_char(out, '}');
    }
    buf_char(out, ']');
    arena_free(&found.arena);
    arena_free(&rows.arena);
    return ok;
}

static bool report_records(struct spec *spec, struct error *err)
{
    static const struct record_kind kinds[] = {
        {"conflicts",
         OWN_PREFIX "_conflicts",
         {"db", "name", "row_key", "pos", "problem", "kept", "source_row", "target_row"}},
        {"altered",
         OWN_PREFIX "_altered",
         {"db", "name", "row_key", "pos", "column_name", "policy", "source_value"}},
    };
    if (!spec->target.driver->session)
        return true;
    struct job job = {spec, spec->source.driver, spec->target.driver};
    struct buf out = {0};
    member_text(&out, "{", "target", spec->target.display);
    bool ok = job_open_target(&job, err);
    for (size_t i = 0; ok && i < COUNT_OF(kinds); i++)
        ok = put_records(&job, &kinds[i], &out, err);
    buf_str(&out, "}\n");
    ok = ok && stream_to_stdout.write(NULL, out.data, out.len, err);
    job_close(&job);
    buf_free(&out);
    return ok;
}

static struct spec *recall(void *context, const struct card *card, struct error *err)
{
    (void)card, (void)err;
    return context;
}

static bool remove_job(struct spec *spec, struct error *err)
{
    struct card card = {0};
    struct buf said = {0};
    bool ok = card_load(&card, spec->state_dir, err) &&
              (!card.name || steer_job(spec->state_dir, (struct order){ORDER_REMOVE, ""}, recall,
                                       spec, &said, err));
    buf_free(&said);
    card_free(&card);
    return ok;
}

static bool for_each_way(struct job_draft *draft, size_t target,
                         bool (*act)(struct spec *spec, struct error *err), struct error *err)
{
    struct settings settings = {0};
    struct spec spec = {0};
    draft_settle(draft, target, SIZE_MAX, &settings);
    bool ok = request_build(&spec, &settings, err) && (!spec.target.driver || act(&spec, err));
    if (ok && spec.pair) {
        char *dir = pair_back_dir(spec.state_dir);
        pair_turn(&spec);
        spec.state_dir = dir;
        ok = act(&spec, err);
        free(dir);
    }
    request_free(&spec);
    arena_free(&settings.arena);
    return ok;
}

static bool run_reverse(struct job_draft *draft, size_t target, struct error *err)
{
    struct settings settings = {0};
    bool refused = false;
    draft_settle(draft, target, SIZE_MAX, &settings);
    struct run *run = run_new(&settings, err);
    if (run)
        run_set_up(false, run_verifies_tls(run));
    /* A check that refuses leaves its error too. */
    bool ok = run && cutover_turn(run_spec(run), &settings, &refused, err) && !refused;
    run_free(run);
    arena_free(&settings.arena);
    return ok;
}

bool served_run_task(struct job_draft *draft, struct error *err)
{
    bool ok = true;
    for (size_t target = 1, count = job_file_count(draft); ok && target <= count; target++) {
        if (strcmp(task, "schema") == 0)
            ok = report_schema(draft, target, err);
        else if (strcmp(task, "reverse") == 0)
            ok = draft_refuse_dry_run(draft, target, "reverse sync", err) &&
                 run_reverse(draft, target, err);
        else if (strcmp(task, "remove") == 0) /* Any records of that name are a real job's. */
            ok = draft_find_dry_run(draft, target) || for_each_way(draft, target, remove_job, err);
        else
            ok = for_each_way(draft, target, report_records, err);
    }
    return ok;
}
