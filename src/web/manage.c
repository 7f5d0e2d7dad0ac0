#include "web/manage.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_read.h"
#include "base/log.h"
#include "engine/control/message.h"
#include "engine/control/steer.h"
#include "state/replace.h"
#include "web/look.h"

#include <ctype.h>
#include <errno.h>
#include <ftw.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

enum {
    LONGEST_NAME = 48,
    MOST_JOBS = 256,
    PATIENCE_S = 120,
    STOP_PATIENCE_MS = 30000,
    ORDER_PATIENCE_MS = 10000,
    POLL_MS = 20,
};

bool manage_no_such_job(struct error *err)
{
    error_format(err, ERROR_PURGED, "there is no such job");
    return error_hint(err, "GET /api/v1/jobs lists them");
}

static bool is_server(const struct fleet *fleet, struct error *err)
{
    return fleet->dir || error_set(err, ERROR_BUSY, "that takes dbweir serve, and this is one job");
}

static int remove_entry(const char *path, const struct stat *file, int kind, struct FTW *place)
{
    (void)file, (void)kind, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    if (nftw(path, remove_entry, 8, FTW_DEPTH | FTW_PHYS | FTW_MOUNT) != 0 && errno != ENOENT)
        log_warn("%s could not be removed", path);
}

static char *read_name(const struct buf *body, struct error *err)
{
    static const char letters[] =
        "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789_-";
    struct arena arena = {0};
    const struct json_node *job = json_read(&arena, body->len ? body->data : "", body->len, err);
    const struct json_node *name = json_member(job, "name");
    bool ok = name && name->kind == JSON_NODE_STRING && name->len <= LONGEST_NAME &&
              isalnum((unsigned char)*name->text) && strspn(name->text, letters) == name->len;
    if (!job) /* The parser's own words may quote a password. */
        error_format(err, ERROR_USAGE, "the job is not JSON, at %.*s",
                     (int)strcspn(err->message, ":"), err->message);
    else if (!ok)
        error_format(err, ERROR_USAGE,
                     "the job needs a name of up to %d letters, digits, _ and -, which starts with "
                     "a letter or a digit",
                     LONGEST_NAME);
    char *copy = ok ? mem_strdup(name->text) : NULL;
    arena_free(&arena);
    return copy;
}

/* The trial's file means nothing to whoever sent the job. */
static void drop_path(struct error *err, const char *path)
{
    char *at = strstr(err->message, path);
    if (at)
        error_format(err, err->kind, "%.*sjob%s", (int)(at - err->message), err->message,
                     at + strlen(path));
}

/* Reads the job as it would be read to run, in a folder that is thrown away; then checks it if
 * `report`. */
static bool try_out(const struct fleet *fleet, const struct buf *body, struct buf *report,
                    struct error *err)
{
    static const char *const print[] = {"--print", NULL};
    static const char *const check[] = {"--command", "check", "--format", "json", NULL};
    char *folder = mem_printf("%s/.serve/trial-XXXXXX", fleet->dir);
    bool is_made = mkdtemp(folder) || error_errno(err, errno, "create %s", folder);
    char *file = mem_printf("%s/job.json", folder);
    struct child child = {0};
    bool ok = is_made && replace_file(file, body->data, body->len, true, err) &&
              child_run(&child, (struct child_plan){file, folder, .words = print}, PATIENCE_S, err);
    const char *command = ok ? strchr(buf_text(&child.printed), ' ') : NULL;
    if (ok &&
        (!command || choice_find("migrate|copy|sync", command + 1, strcspn(command + 1, " ")) < 0))
        ok = error_set(err, ERROR_USAGE, "the command of a job must be migrate, copy or sync");
    if (ok && report) {
        ok =
            child_run(&child, (struct child_plan){file, folder, .words = check}, PATIENCE_S, err) ||
            child.status == 1;
        buf_add(report, child.printed.data, child.printed.len);
    }
    if (!ok)
        drop_path(err, file);
    if (is_made)
        remove_tree(folder);
    child_free(&child);
    free(file);
    free(folder);
    return ok;
}

bool manage_check(struct fleet *fleet, const struct buf *body, struct buf *out, struct error *err)
{
    char *name = is_server(fleet, err) ? read_name(body, err) : NULL;
    bool ok = name && try_out(fleet, body, out, err);
    free(name);
    return ok;
}

static bool enlist(struct fleet *fleet, const char *name, const struct buf *body, struct error *err)
{
    fleet_scan(fleet);
    if (fleet_find(fleet, name))
        return error_set(err, ERROR_BUSY, "there is already a job named %s", name);
    if (fleet->unit_count >= MOST_JOBS)
        return error_set(err, ERROR_BUSY, "the server has its limit of %d jobs", MOST_JOBS);
    char *folder = mem_printf("%s/api/%s", fleet->dir, name), *file = mem_printf("%s.json", folder);
    bool ok = file_make_dirs(folder, err) && replace_file(file, body->data, body->len, true, err);
    fleet_scan(fleet);
    free(file);
    free(folder);
    return ok;
}

bool manage_create(struct fleet *fleet, const struct buf *body, char **name, struct error *err)
{
    *name = is_server(fleet, err) ? read_name(body, err) : NULL;
    if (!*name || !try_out(fleet, body, NULL, err))
        return false;
    pthread_mutex_lock(&fleet->lock);
    bool ok = enlist(fleet, *name, body, err);
    pthread_mutex_unlock(&fleet->lock);
    fleet_wake(fleet);
    return ok;
}

/* Takes the lock, and keeps it only if it gives a unit. */
static struct unit *acquire(struct fleet *fleet, const char *name, struct error *err)
{
    pthread_mutex_lock(&fleet->lock);
    struct unit *unit = fleet_find(fleet, name);
    if (!unit)
        manage_no_such_job(err);
    else if (unit->is_claimed)
        error_format(err, ERROR_BUSY, "job %s is being removed", unit->name);
    else
        return unit;
    pthread_mutex_unlock(&fleet->lock);
    return NULL;
}

static bool is_switching(const struct unit *unit, struct error *err)
{
    return (task_is_running(&unit->tasks[TASK_CUTOVER]) ||
            task_is_running(&unit->tasks[TASK_REHEARSE])) &&
           !error_set(err, ERROR_BUSY, "job %s is in the middle of a cut-over", unit->name);
}

/* A job that does not listen for orders is paused by not running it. */
static bool hold(struct fleet *fleet, const char *name, bool holds, bool was_heard,
                 struct error *err)
{
    struct unit *unit = acquire(fleet, name, err);
    if (!unit)
        return false;
    bool ok = fleet_mark(fleet, unit, "held", holds, err);
    if (ok && holds)
        unit_stop(unit);
    if (ok && !holds && !unit->child.pid)
        unit->due_ms = unit->failures = 0;
    unit->is_resumed = ok && !holds && unit->child.pid && !was_heard;
    unit->is_held = ok ? holds : unit->is_held;
    pthread_mutex_unlock(&fleet->lock);
    fleet_wake(fleet);
    return ok;
}

static bool pass_on(struct fleet *fleet, const struct look *look, bool pauses, struct error *err)
{
    struct order order = {pauses ? ORDER_PAUSE : ORDER_RESUME};
    struct buf said = {0};
    bool ok = true;
    if (look->has_answered) {
        int fd = message_send(look->dir, order, err);
        ok = fd >= 0 && message_await(fd, ORDER_PATIENCE_MS, &said, err);
    } else if (!pauses && look->card.paused && look->pid) {
        ok = error_set(err, ERROR_BUSY, "job %s does not take orders at present", look->name);
    } else if (!pauses && look->card.paused) {
        pthread_mutex_lock(&fleet->steering);
        ok = steer_job(look->dir, order, NULL, NULL, &said, err);
        pthread_mutex_unlock(&fleet->steering);
    }
    buf_free(&said);
    return ok;
}

bool manage_pause(struct fleet *fleet, const char *name, bool pauses, struct error *err)
{
    struct unit *unit = acquire(fleet, name, err);
    if (!unit)
        return false;
    bool ok =
        !is_switching(unit, err) &&
        (!unit_is_retired(unit) ||
         error_set(err, ERROR_BUSY, "job %s has been cut over, and runs no more", unit->name));
    pthread_mutex_unlock(&fleet->lock);
    struct looks looks = {0};
    looks_take(&looks, fleet, name, "");
    ok = ok && (looks.count || manage_no_such_job(err));
    bool was_heard = false;
    for (size_t i = 0; ok && i < looks.count; i++) {
        ok = pass_on(fleet, &looks.items[i], pauses, err);
        was_heard |= looks.items[i].has_answered;
    }
    if (ok && !was_heard && (!fleet->dir || (pauses && looks.items->pid && strchr(name, ':'))))
        ok =
            error_set(err, ERROR_BUSY, "job %s does not take orders at present", looks.items->name);
    looks_free(&looks);
    return ok &&
           (!fleet->dir || (pauses && was_heard) || hold(fleet, name, pauses, was_heard, err));
}

static bool may_switch(const struct unit *unit, struct error *err)
{
    if (unit->dir_count <= 1)
        return !is_switching(unit, err);
    error_format(err, ERROR_BUSY, "job %s has several targets or directions", unit->name);
    return error_hint(err, "run dbweir cutover with the one that is to take the writes");
}

bool manage_start_task(struct fleet *fleet, const char *name, enum task_id id, struct error *err)
{
    struct unit *unit = is_server(fleet, err) ? acquire(fleet, name, err) : NULL;
    if (!unit)
        return false;
    bool ok = id < TASK_REHEARSE || may_switch(unit, err);
    unit->tasks[id].is_wanted |= ok && !unit->tasks[id].child.pid;
    pthread_mutex_unlock(&fleet->lock);
    fleet_wake(fleet);
    return ok;
}

/* Comes and leaves with the lock. A job that is killed loses nothing. */
static void await_end(struct fleet *fleet, struct unit *unit)
{
    int64_t end_ms = clock_steady_ms() + STOP_PATIENCE_MS;
    for (unit_stop(unit); unit->child.pid;) {
        if (clock_steady_ms() > end_ms)
            child_signal(&unit->child, SIGKILL);
        pthread_mutex_unlock(&fleet->lock);
        usleep(POLL_MS * 1000);
        pthread_mutex_lock(&fleet->lock);
    }
}

/* A file that the server's owner wrote is only put aside. */
static bool discard(const struct fleet *fleet, const struct unit *unit, struct error *err)
{
    char *aside = mem_printf("%s.removed", unit->file);
    bool ok = (unit->confine ? unlink(unit->file) : rename(unit->file, aside)) == 0 ||
              error_errno(err, errno, "remove %s", unit->file);
    free(aside);
    if (ok && unit->confine)
        remove_tree(unit->confine);
    return ok && fleet_mark(fleet, unit, "held", false, err) &&
           fleet_mark(fleet, unit, "cut-over", false, err) &&
           fleet_mark(fleet, unit, "reverse", false, err);
}

/* The target's records are then those of the process that runs the job. */
static bool stands_by(struct fleet *fleet, const char *name)
{
    struct looks looks = {0};
    looks_take(&looks, fleet, name, "");
    bool any = false;
    for (size_t i = 0; i < looks.count; i++)
        any |= looks.items[i].has_answered && looks.items[i].card.stage == JOB_STANDBY;
    looks_free(&looks);
    return any;
}

bool manage_remove(struct fleet *fleet, const char *name, bool keeps_records, struct error *err)
{
    if (strchr(name, ':'))
        return error_set(err, ERROR_USAGE, "the jobs of one file go together: remove %.*s",
                         (int)strcspn(name, ":"), name);
    keeps_records = keeps_records || stands_by(fleet, name);
    struct unit *unit = is_server(fleet, err) ? acquire(fleet, name, err) : NULL;
    if (!unit)
        return false;
    bool ok = unit->is_claimed = !is_switching(unit, err);
    if (ok)
        await_end(fleet, unit);
    pthread_mutex_unlock(&fleet->lock);
    if (!ok)
        return false;
    struct child child = {0};
    struct child_plan plan = {unit->file, unit->confine, "remove"};
    if (!keeps_records && !child_run(&child, plan, PATIENCE_S, err)) {
        err->kind = ERROR_TRANSIENT;
        ok = error_hint(err, "the job stays; with ?keep=records it is removed without "
                             "clearing its records from the target");
    }
    child_free(&child);
    ok = ok && discard(fleet, unit, err);
    if (ok)
        log_info("removed job %s", unit->name);
    pthread_mutex_lock(&fleet->lock);
    unit->is_claimed = false;
    unit->is_gone = ok;
    pthread_mutex_unlock(&fleet->lock);
    fleet_wake(fleet);
    return ok;
}
