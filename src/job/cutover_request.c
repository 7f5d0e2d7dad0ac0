#include "job/cutover_request.h"

#include "engine/loop/pair.h"
#include "job/given_file.h"
#include "job/request.h"

#include <ctype.h>

static const struct side_options {
    enum option_id fence, admin, password_file;
    const char *variable;
} sides[] = {
    {OPTION_FENCE, OPTION_SOURCE_ADMIN, OPTION_SOURCE_ADMIN_PASSWORD_FILE,
     "DBWEIR_SOURCE_ADMIN_PASSWORD"},
    {OPTION_TARGET_FENCE, OPTION_TARGET_ADMIN, OPTION_TARGET_ADMIN_PASSWORD_FILE,
     "DBWEIR_TARGET_ADMIN_PASSWORD"},
};

static const char command_prefix[] = "command:";

bool cutover_request_runs_command(const struct settings *settings)
{
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        const char *text = settings_text(settings, sides[i].fence);
        if (text && strncmp(text, command_prefix, strlen(command_prefix)) == 0)
            return true;
    }
    return false;
}

static bool read_fence(struct fence_request *fence, enum option_id id, const char *text,
                       struct error *err)
{
    /* In the order of enum fence_kind. */
    int kind = choice_find("read-only||manual|none", text, strlen(text));
    if (strncmp(text, command_prefix, strlen(command_prefix)) == 0 &&
        text[strlen(command_prefix)]) {
        kind = FENCE_COMMAND;
        fence->command = text + strlen(command_prefix);
    }
    fence->kind = (enum fence_kind)kind;
    if (kind >= 0 && *text && (kind != FENCE_NONE || id == OPTION_TARGET_FENCE))
        return true;
    return error_set(err, ERROR_USAGE, "--%s %.20s is not one of read-only|command:CMD|manual%s",
                     options[id].name, text, id == OPTION_TARGET_FENCE ? "|none" : "");
}

static bool read_admin(struct fence_request *fence, const struct side_options *side,
                       const struct settings *settings, struct arena *arena, struct error *err)
{
    const char *user = settings_text(settings, side->admin),
               *path = settings_text(settings, side->password_file);
    if (!user)
        return !path || error_set(err, ERROR_USAGE, "--%s needs --%s",
                                  options[side->password_file].name, options[side->admin].name);
    fence->has_admin = true;
    fence->admin.user = user;
    fence->admin.password = path ? given_file_password(path, arena, err) : getenv(side->variable);
    return fence->admin.password || !path;
}

bool cutover_request_read(struct cutover_request *request, const struct spec *spec,
                          const struct settings *settings, struct arena *arena, struct error *err)
{
    for (size_t i = 0; i < COUNT_OF(sides); i++) {
        struct fence_request *fence = &request->fences[i];
        const char *text = settings_text(settings, sides[i].fence);
        if (!text)
            text = request->fences[SIDE_SOURCE].kind == FENCE_READ_ONLY ? "read-only" : "none";
        fence->admin = i == SIDE_SOURCE ? spec->source : spec->target;
        if (!read_fence(fence, sides[i].fence, text, err) ||
            !read_admin(fence, &sides[i], settings, arena, err))
            return false;
    }
    request->asks = !settings_text(settings, OPTION_YES);
    request->rehearses = settings_text(settings, OPTION_REHEARSE) != NULL;
    request->only_undoes = settings_text(settings, OPTION_UNDO) != NULL;
    request->verifies = !settings_text(settings, OPTION_NO_VERIFY);
    request->creates_triggers = !settings_text(settings, OPTION_NO_TRIGGERS);
    request->reverses = !settings_text(settings, OPTION_NO_REVERSE);
    request->hashing = (enum hashing)settings_choice(settings, OPTION_COMPARE_ON);
    return settings_number(settings, OPTION_TIME_LIMIT, 1, &request->limit_s, err);
}

bool cutover_request_forward(struct derived_job *job, const struct settings *settings,
                             struct error *err)
{
    job->settings = (struct settings){COMMAND_SYNC, .arguments = settings->arguments};
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        if (options[id].commands >> COMMAND_SYNC & 1)
            job->settings.values[id] = settings->values[id];
    }
    return request_build(&job->spec, &job->settings, err);
}

/* The endpoint's URL with another database, or with NULL none. */
static void add_url(struct settings *settings, const struct endpoint *endpoint, const char *db)
{
    const char *url = endpoint->display, *scheme_end = strstr(url, "://"),
               *path = scheme_end ? scheme_end + 3 : url;
    path += strcspn(path, "/?");
    struct buf text = {0};
    buf_printf(&text, "%.*s%s", (int)(path - url), url, db || *path == '/' ? "/" : "");
    for (const char *at = db; at && *at; at++) {
        if (isalnum((unsigned char)*at) || *at == '_' || *at == '-')
            buf_char(&text, *at);
        else
            buf_printf(&text, "%%%02X", (unsigned char)*at);
    }
    text.len -= text.data[text.len - 1] == '/' && !strchr(path, '?');
    buf_str(&text, path + strcspn(path, "?"));
    settings_add_argument(settings, buf_text(&text));
    buf_free(&text);
}

static const char *find_obstacle(const struct spec *spec)
{
    const struct driver *from = spec->source.driver, *to = spec->target.driver;
    if (!to->capture)
        return "dbweir cannot read the log of this kind of target";
    if (!from->session)
        return "dbweir cannot write to this kind of source";
    if (spec->stage.rename_count || (spec->target.db && !spec->source.db))
        return "the job renames or merges tables";
    if (stage_transforms(&spec->stage) || spec->stage.lossy.count || spec->types.count)
        return "the job filters or alters rows, or changes types";
    return NULL;
}

static const char *write_command_line(struct settings *settings)
{
    struct buf text = {0};
    buf_str(&text, "dbweir sync");
    for (size_t i = 0; i < settings->arguments.count; i++)
        request_put_word(&text, settings->arguments.items[i]);
    for (enum option_id id = 0; id < OPTION_COUNT; id++) {
        for (size_t i = 0; i < settings->values[id].count; i++) {
            buf_printf(&text, " --%s", options[id].name);
            if (options[id].value)
                request_put_word(&text, settings->values[id].items[i]);
        }
    }
    const char *kept = arena_strdup(&settings->arena, buf_text(&text));
    buf_free(&text);
    return kept;
}

bool cutover_request_back(struct derived_job *job, const struct spec *spec,
                          const struct settings *settings, struct error *err)
{
    static const enum option_id carried[] = {
        OPTION_TABLES,      OPTION_EXCLUDE, OPTION_PROGRESS_DB, OPTION_WORKERS,
        OPTION_CONSISTENCY, OPTION_MEMORY,  OPTION_NO_STORE,    OPTION_RETRY_FOR};
    const char *obstacle = find_obstacle(spec);
    if (obstacle)
        return error_set(err, ERROR_UNSUPPORTED, "%s", obstacle);
    struct settings *back = &job->settings;
    const char *db = spec->source.db, *target_db = spec->target.db ? spec->target.db : db;
    back->command = COMMAND_SYNC;
    add_url(back, &spec->target, target_db);
    add_url(back, &spec->source, db && strcmp(db, target_db) != 0 ? db : NULL);
    for (size_t i = 0; i < COUNT_OF(carried); i++)
        back->values[carried[i]] = settings->values[carried[i]];
    back->values[OPTION_SOURCE_PASSWORD_FILE] = settings->values[OPTION_TARGET_PASSWORD_FILE];
    back->values[OPTION_TARGET_PASSWORD_FILE] = settings->values[OPTION_SOURCE_PASSWORD_FILE];
    char *state_dir = pair_back_dir(spec->state_dir);
    bool ok = ((target_db && strcmp(target_db, spec->name) == 0) ||
               settings_add(back, OPTION_NAME, spec->name, err)) &&
              (!settings_text(settings, OPTION_STATE) ||
               settings_add(back, OPTION_STATE, state_dir, err));
    free(state_dir);
    job->command_line = write_command_line(back);
    /* It takes the passwords as they were found, wherever that was. */
    back->values[OPTION_SOURCE_PASSWORD_FILE] = back->values[OPTION_TARGET_PASSWORD_FILE] =
        (struct texts){0};
    ok = ok && request_build(&job->spec, back, err);
    job->spec.source.password = spec->target.password;
    job->spec.target.password = spec->source.password;
    return ok;
}

void derived_job_free(struct derived_job *job)
{
    request_free(&job->spec);
    arena_free(&job->settings.arena);
}
