#include "web/api.h"

#include "base/json_read.h"
#include "web/assets.h"
#include "web/manage.h"
#include "web/member.h"
#include "web/metrics.h"

#include <microhttpd.h>

#define JOBS "/api/v1/jobs"

struct call {
    const struct request *request;
    struct reply *reply;
    struct fleet *fleet;
    const char *name; /* Of the job in the path, or NULL. */
    const char *part; /* What follows it, or "". */
};

bool reply_refuse(struct reply *reply, unsigned status, const char *message, const char *hint)
{
    reply->status = status;
    reply->body.len = 0;
    member_text(&reply->body, "{", "error", message);
    member_text(&reply->body, ",", "hint", hint && *hint ? hint : NULL);
    buf_str(&reply->body, "}\n");
    return false;
}

static const struct asset *find_asset(const char *path)
{
    if (strcmp(path, "/") == 0)
        path = "/index.html";
    else if (strcmp(path, "/api/v1/openapi.json") == 0)
        path = "/openapi.json";
    for (const struct asset *asset = assets; *path && asset->name; asset++) {
        if (strcmp(path + 1, asset->name) == 0)
            return asset;
    }
    return NULL;
}

bool api_is_public(const char *path)
{
    return find_asset(path) || strcmp(path, "/healthz") == 0;
}

static bool get_asset(const struct call *call, struct error *err)
{
    (void)err;
    static const char *const types[][2] = {{".html", "text/html; charset=utf-8"},
                                           {".css", "text/css; charset=utf-8"},
                                           {".js", "text/javascript; charset=utf-8"},
                                           {".svg", "image/svg+xml"}};
    const struct asset *asset = find_asset(call->request->path);
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(strchr(asset->name, '.'), types[i][0]) == 0)
            call->reply->type = types[i][1];
    }
    buf_add(&call->reply->body, asset->bytes, asset->len);
    return true;
}

static bool get_health(const struct call *call, struct error *err)
{
    (void)err;
    buf_str(&call->reply->body, "{\"status\":\"ok\"}\n");
    return true;
}

static bool get_metrics(const struct call *call, struct error *err)
{
    (void)err;
    struct looks looks = {0};
    looks_take(&looks, call->fleet, NULL, "");
    metrics_put(&call->reply->body, &looks);
    call->reply->type = "text/plain; version=0.0.4; charset=utf-8";
    looks_free(&looks);
    return true;
}

static bool get_jobs(const struct call *call, struct error *err)
{
    (void)err;
    struct buf *out = &call->reply->body;
    struct looks looks = {0};
    looks_take(&looks, call->fleet, NULL, "");
    member_text(out, "{", "version", DBWEIR_VERSION);
    member_flag(out, "serves", call->fleet->dir);
    member_flag(out, "cuts_over", call->fleet->dir);
    buf_str(out, ",\"jobs\":[");
    for (size_t i = 0; i < looks.count; i++) {
        buf_str(out, i ? "," : "");
        look_put_json(out, &looks.items[i]);
    }
    buf_str(out, "]}\n");
    looks_free(&looks);
    return true;
}

static bool put_job(const struct call *call, const char *name, const char *detail,
                    struct error *err)
{
    struct buf *out = &call->reply->body;
    struct looks looks = {0};
    looks_take(&looks, call->fleet, name, detail);
    if (looks.count && *detail)
        buf_printf(out, "{\"%s\":%s}", detail, looks.items->detail);
    else if (looks.count)
        look_put_json(out, looks.items);
    buf_char(out, '\n');
    bool ok = looks.count || manage_no_such_job(err);
    looks_free(&looks);
    return ok;
}

static bool get_job(const struct call *call, struct error *err)
{
    return put_job(call, call->name, call->part, err);
}

static bool post_job(const struct call *call, struct error *err)
{
    char *name;
    call->reply->status = MHD_HTTP_CREATED;
    bool ok =
        manage_create(call->fleet, call->request->body, &name, err) && put_job(call, name, "", err);
    free(name);
    return ok;
}

static bool delete_job(const struct call *call, struct error *err)
{
    call->reply->status = MHD_HTTP_NO_CONTENT;
    return manage_remove(call->fleet, call->name, call->request->keeps_records, err);
}

static bool post_pause(const struct call *call, struct error *err)
{
    return manage_pause(call->fleet, call->name, strcmp(call->part, "pause") == 0, err) &&
           put_job(call, call->name, "", err);
}

/* A command prints one report on a line for each target. Nothing else may spoil our JSON. */
static void put_reports(struct buf *out, const struct buf *printed)
{
    const char *before = "";
    buf_str(out, "\"reports\":[");
    for (size_t at = 0, len; at < printed->len; at += len + 1) {
        const char *line = printed->data + at, *end = memchr(line, '\n', printed->len - at);
        struct arena arena = {0};
        len = end ? (size_t)(end - line) : printed->len - at;
        if (*line == '{' && json_read(&arena, line, len, &(struct error){0})) {
            buf_str(out, before);
            buf_add(out, line, len);
            before = ",";
        }
        arena_free(&arena);
    }
    buf_str(out, "]}\n");
}

static bool post_check(const struct call *call, struct error *err)
{
    struct buf printed = {0};
    bool ok = manage_check(call->fleet, call->request->body, &printed, err);
    buf_char(&call->reply->body, '{');
    put_reports(&call->reply->body, &printed);
    buf_free(&printed);
    return ok;
}

static enum task_id find_task(const char *name)
{
    enum task_id id = 0;
    while (id < TASK_COUNT && strcmp(name, task_names[id]) != 0)
        id++;
    return id;
}

static void put_task(struct buf *out, const struct task *task)
{
    const struct child *child = &task->child;
    bool has_ended = !task_is_running(task) && child->started_us;
    bool has_failed = has_ended && child->status > 1;
    const char *state = has_failed ? "failed" : has_ended ? "done" : "none";
    member_text(out, "{", "state", task_is_running(task) ? "running" : state);
    member_time(out, ",", "started", task->is_wanted ? 0 : child->started_us);
    member_time(out, ",", "ended", has_ended ? child->ended_us : 0);
    buf_printf(out, has_ended ? ",\"status\":%d" : ",\"status\":null", child->status);
    member_text(out, ",", "error", has_ended && child->status ? child->error : NULL);
    member_text(out, ",", "hint", has_ended && child->status ? child->hint : NULL);
    buf_char(out, ',');
    put_reports(out, has_ended ? &child->printed : &(struct buf){0});
}

static void put_log(struct buf *out, const struct unit *unit)
{
    size_t first = unit->log_count - size_min(unit->log_count, UNIT_LOG_LINES);
    buf_str(out, "{\"log\":[");
    for (size_t i = first; i < unit->log_count; i++)
        buf_printf(out, "%s%s", i > first ? "," : "", unit->log[i % UNIT_LOG_LINES]);
    buf_str(out, "]}\n");
}

/* Its log, or a task. */
static bool get_kept(const struct call *call, struct error *err)
{
    enum task_id id = find_task(call->part);
    pthread_mutex_lock(&call->fleet->lock);
    const struct unit *unit = fleet_find(call->fleet, call->name);
    if (unit && id < TASK_COUNT)
        put_task(&call->reply->body, &unit->tasks[id]);
    else if (unit)
        put_log(&call->reply->body, unit);
    pthread_mutex_unlock(&call->fleet->lock);
    return unit || manage_no_such_job(err);
}

static bool post_task(const struct call *call, struct error *err)
{
    call->reply->status = MHD_HTTP_ACCEPTED;

    return manage_start_task(call->fleet, call->name, find_task(call->part), err) &&
           get_kept(call, err);
}

typedef bool handler(const struct call *call, struct error *err);

/* A path that has no / at its start is a part of a job. */
static const struct route {
    const char *path;
    handler *get, *post, *remove;
} routes[] = {
    {"/healthz", get_health},
    {"/metrics", get_metrics},
    {"/api/v1/checks", NULL, post_check},
    {JOBS, get_jobs, post_job},
    {"", get_job, NULL, delete_job},
    {"tables", get_job},
    {"history", get_job},
    {"log", get_kept},
    {"pause", NULL, post_pause},
    {"resume", NULL, post_pause},
};

static struct route find_route(const struct call *call)
{
    const char *path = call->name ? call->part : call->request->path;
    for (size_t i = 0; i < COUNT_OF(routes); i++) {
        if (strcmp(path, routes[i].path) == 0 && !call->name == (*routes[i].path == '/'))
            return routes[i];
    }
    if (call->name && find_task(path) < TASK_COUNT)
        return (struct route){path, get_kept, post_task};
    return !call->name && find_asset(path) ? (struct route){path, get_asset} : (struct route){0};
}

static unsigned status_for(const struct error *err)
{
    switch (err->kind) {
    case ERROR_USAGE:
        return MHD_HTTP_BAD_REQUEST;
    case ERROR_PURGED:
        return MHD_HTTP_NOT_FOUND;
    case ERROR_BUSY:
    case ERROR_CONFIG:
        return MHD_HTTP_CONFLICT;

    case ERROR_TRANSIENT:
        return MHD_HTTP_BAD_GATEWAY;
    default:
        return MHD_HTTP_INTERNAL_SERVER_ERROR;
    }
}

void api_answer(const struct request *request, struct reply *reply)
{
    struct call call = {request, reply, request->fleet, NULL, ""};
    char *name = NULL;
    if (strncmp(request->path, JOBS "/", strlen(JOBS "/")) == 0) {
        const char *rest = request->path + strlen(JOBS "/");
        size_t len = strcspn(rest, "/");
        call.name = name = mem_strndup(rest, len);
        call.part = rest + len + (rest[len] == '/');
    }
    struct route route = find_route(&call);
    handler *handle = strcmp(request->method, "GET") == 0      ? route.get
                      : strcmp(request->method, "POST") == 0   ? route.post
                      : strcmp(request->method, "DELETE") == 0 ? route.remove
                                                               : NULL;
    struct error err = {0};
    if (!route.path) {
        reply_refuse(reply, MHD_HTTP_NOT_FOUND, "there is nothing at this path",
                     "/api/v1/openapi.json describes the API");
    } else if (!handle) {
        reply->allow = route.remove  ? "GET, DELETE"
                       : !route.post ? "GET"
                       : route.get   ? "GET, POST"
                                     : "POST";
        reply_refuse(reply, MHD_HTTP_METHOD_NOT_ALLOWED, "this path does not take that method",
                     NULL);
    } else if (!handle(&call, &err)) {
        reply_refuse(reply, status_for(&err), err.message, err.hint);
    }
    free(name);
}
