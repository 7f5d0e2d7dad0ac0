#include "cli/job_file.h"

#include "cli/run.h"
#include "cli/served.h"
#include "cli/targets.h"
#include "file/stream.h"
#include "job/file/json_schema.h"
#include "job/file/load.h"
#include "job/request.h"

#include <errno.h>
#include <unistd.h>

/* The client libraries would find passwords and settings in the environment and the home. */
static void shed_environment(const char *folder)
{
    static const char *const places[][2] = {
        {"HOME", ""},
        {"TMPDIR", ""},
        {"XDG_STATE_HOME", "/state"},
        {"PGPASSFILE", "/.pgpass"},
    };
    clearenv();
    for (size_t i = 0; i < COUNT_OF(places); i++) {
        char *path = mem_printf("%s%s", folder, places[i][1]);
        setenv(places[i][0], path, 1);
        free(path);
    }
}

static bool put_command_line(struct buf *out, struct settings *settings, struct error *err)
{
    struct spec spec = {0};
    bool ok = request_build(&spec, settings, err);
    if (ok) {
        buf_printf(out, "dbweir %s", commands[settings->command].name);
        request_put_word(out, spec.source.display);
        for (size_t i = 1; i < spec.source.path_count; i++)
            request_put_word(out, spec.source.paths[i]);
        if (spec.target.display && commands[settings->command].target)
            request_put_word(out, spec.target.display);
    }
    for (enum option_id id = 0; ok && id < OPTION_COUNT; id++) {
        for (size_t i = 0; i < settings->values[id].count; i++) {
            buf_printf(out, " --%s", options[id].name);
            if (id == OPTION_TO && spec.target.display)
                request_put_word(out, spec.target.display);
            else if (options[id].value)
                request_put_word(out,
                                 options[id].is_secret ? "SECRET" : settings->values[id].items[i]);
        }
    }
    buf_char(out, '\n');
    request_free(&spec);
    return ok;
}

static bool run_draft(struct job_draft *draft, struct buf *printed, bool *refused,
                      struct error *err)
{
    if (served_has_task())
        return served_run_task(draft, err);
    size_t count = job_file_count(draft);
    if (count > 1 && !printed)
        return targets_run(draft, refused, err);
    bool ok = true;
    for (size_t target = 1; ok && target <= count; target++) {
        struct settings settings = {0};
        draft_settle(draft, commands[draft->command].target ? target : 0, SIZE_MAX, &settings);
        ok = (printed ? put_command_line(printed, &settings, err)
                      : run_command(&settings, refused, err)) ||
             job_file_locate(draft, target, err);
        arena_free(&settings.arena);
    }
    return ok;
}

bool job_file_run(struct settings *given, bool *refused, struct error *err)
{
    struct job_draft draft = {0};
    struct buf out = {0};
    bool ok = true;
    if (settings_text(given, OPTION_JSON_SCHEMA)) {
        json_schema_put(&out);
    } else if (given->arguments.count != 1) {
        error_format(err, ERROR_USAGE, "run needs one JOB-FILE");
        ok = error_hint(err, "dbweir run --help has examples");
    } else {
        ok = job_file_load(&draft, given->arguments.items[0], given, err) &&
             (chdir(draft.folder) == 0 || error_errno(err, errno, "enter %s", draft.folder));
        if (ok && draft.is_confined)
            shed_environment(draft.folder);
        ok =
            ok && run_draft(&draft, settings_text(given, OPTION_PRINT) ? &out : NULL, refused, err);
    }
    ok = ok && stream_to_stdout.write(NULL, out.data, out.len, err);
    buf_free(&out);
    arena_free(&draft.arena);
    return ok;
}
