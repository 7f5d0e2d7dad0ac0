#include "web/fleet.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_read.h"
#include "base/log.h"
#include "base/thread.h"
#include "job/request.h"
#include "state/card.h"
#include "state/lock.h"
#include "state/replace.h"
#include "web/member.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/eventfd.h>
#include <unistd.h>
#include <xxhash.h>

enum {
    TEND_MS = 1000,
    SCAN_MS = 2000,
    FIRST_BACK_OFF_MS = 1000,
    LONGEST_BACK_OFF_MS = 300000,
    SOUND_RUN_US = 60 * US_PER_SECOND, /* One that has lasted this long clears the failures. */
    EXIT_NO = 1,
};

const char *const task_names[TASK_COUNT] = {"verify",  "check",    "schema",
                                            "records", "rehearse", "cutover"};

/* A task without words is one of cli/served.h. */
static const char *const task_words[TASK_COUNT][7] = {
    [TASK_VERIFY] = {"--command", "verify", "--format", "json"},
    [TASK_CHECK] = {"--command", "check", "--format", "json"},
    [TASK_REHEARSE] = {"--command", "cutover", "--format", "json", "--yes", "--rehearse"},
    [TASK_CUTOVER] = {"--command", "cutover", "--format", "json", "--yes"},
};

static char *mark_path(const struct fleet *fleet, const struct unit *unit, const char *mark)
{
    return mem_printf("%s/.serve/%s.%s", fleet->dir, unit->name, mark);
}

bool fleet_mark(const struct fleet *fleet, const struct unit *unit, const char *mark, bool is_set,
                struct error *err)
{
    char *path = mark_path(fleet, unit, mark);
    bool ok =
        is_set ? replace_file(path, "", 0, true, err)
               : unlink(path) == 0 || errno == ENOENT || error_errno(err, errno, "remove %s", path);
    free(path);
    return ok;
}

static bool has_mark(const struct fleet *fleet, const struct unit *unit, const char *mark)
{
    char *path = mark_path(fleet, unit, mark);
    bool has = access(path, F_OK) == 0;
    free(path);
    return has;
}

/* Puts a confined job's directory where `dbweir status` looks, or takes it away again. */
static void set_link(const char *dir, bool is_set)
{
    char *root = request_state_root();
    char *link = mem_printf("%s/served-%08x", root, (unsigned)XXH3_64bits(dir, strlen(dir)));
    if (!is_set)
        unlink(link);
    else if (!file_make_dirs(root, &(struct error){0}) ||
             (symlink(dir, link) != 0 && errno != EEXIST))
        log_warn_once("cannot write in %s, so dbweir status lacks the jobs made over HTTP", root);
    free(link);
    free(root);
}

/* After a cut-over, a job goes on under its name in the other direction, and another directory. */
static bool is_reverse(const char *dir, const char *of)
{
    struct card cards[2] = {0};
    bool is = card_load(&cards[0], dir, &(struct error){0}) &&
              card_load(&cards[1], of, &(struct error){0}) && cards[0].name && cards[1].name &&
              strcmp(cards[0].name, cards[1].name) == 0 && cards[1].stage == JOB_FINISHED;
    card_free(&cards[0]);
    card_free(&cards[1]);
    return is;
}

void unit_add_dir(struct unit *unit, const char *dir)
{
    for (size_t i = 0; i < unit->dir_count; i++) {
        if (strcmp(unit->dirs[i], dir) == 0)
            return;
    }
    if (unit->dir_count == 1 && is_reverse(dir, unit->dirs[0])) {
        if (unit->confine)
            set_link(unit->dirs[0], false);
        free(unit->dirs[--unit->dir_count]);
    }
    *ARRAY_PUSH(unit->dirs, unit->dir_count) = mem_strdup(dir);
    if (unit->confine)
        set_link(dir, true);
}

static void on_state(void *context, const char *dir)
{
    struct unit *unit = context;
    /* After an edit of the file, the directories of the last run may be another job's. */
    while (unit->has_old_dirs && unit->dir_count)
        free(unit->dirs[--unit->dir_count]);
    unit->has_old_dirs = false;
    unit_add_dir(unit, dir);
}

static void on_log(void *context, const char *level, const char *message, const char *hint)
{
    struct unit *unit = context;
    struct buf entry = {0};
    member_time(&entry, "{", "time", clock_wall_us());
    member_text(&entry, ",", "level", level);
    member_text(&entry, ",", "message", message);
    member_text(&entry, ",", "hint", hint);
    buf_char(&entry, '}');
    char **slot = &unit->log[unit->log_count++ % UNIT_LOG_LINES];
    free(*slot);
    *slot = buf_take(&entry);

    struct scope *outer = scope_enter(&(struct scope){.label = unit->name});
    if (strcmp(level, "error") == 0) {
        struct error err;
        error_format(&err, ERROR_CONFIG, "%s", message);
        error_advise(&err, "%s", hint ? hint : "");
        log_error(&err);
    } else {
        (strcmp(level, "info") == 0 ? log_info : log_warn)("%s", message);
    }
    scope_enter(outer);
}

static void unit_free(struct unit *unit)
{
    for (size_t i = 0; i < unit->dir_count; i++) {
        if (unit->confine && unit->is_gone)
            set_link(unit->dirs[i], false);
        free(unit->dirs[i]);
    }
    for (size_t i = 0; i < TASK_COUNT; i++)
        child_free(&unit->tasks[i].child);
    for (size_t i = 0; i < UNIT_LOG_LINES; i++)
        free(unit->log[i]);
    child_free(&unit->child);
    void *owned[] = {unit->dirs, unit->name, unit->file, unit->confine, unit->error, unit->hint};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    free(unit);
}

struct unit *fleet_find(struct fleet *fleet, const char *name)
{
    size_t len = strcspn(name, ":");
    for (size_t i = 0; i < fleet->unit_count; i++) {
        struct unit *unit = fleet->units[i];
        if (!unit->name ||
            (!unit->is_gone && strlen(unit->name) == len && memcmp(unit->name, name, len) == 0))
            return unit;
    }
    return NULL;
}

static int by_name(const void *left, const void *right)
{
    return strverscmp((*(struct unit *const *)left)->name, (*(struct unit *const *)right)->name);
}

static void consider(struct fleet *fleet, const char *folder, const char *file, bool is_confined)
{
    const char *dot = strrchr(file, '.');
    if (*file == '.' || !dot ||
        choice_find(is_confined ? "json" : "yaml|yml|json", dot + 1, strlen(dot + 1)) < 0)
        return;
    char *name = mem_strndup(file, (size_t)(dot - file)), *path = mem_printf("%s/%s", folder, file);
    struct unit *unit = fleet_find(fleet, name);
    if (strchr(name, ':')) {
        log_warn_once("%s is left out: the name of a job file cannot have a colon", path);
    } else if (unit && strcmp(unit->file, path) != 0) {
        log_warn_once("%s is left out: %s has the same name", path, unit->file);
    } else if (!unit && access(path, F_OK) == 0) {
        unit = *ARRAY_PUSH(fleet->units, fleet->unit_count) = mem_alloc(1, sizeof *unit);
        *unit = (struct unit){mem_strdup(name), mem_strdup(path),
                              is_confined ? mem_printf("%s/%s", folder, name) : NULL};
        unit->is_held = has_mark(fleet, unit, "held");
        unit->is_cut_over = has_mark(fleet, unit, "cut-over");
        unit->reverses = has_mark(fleet, unit, "reverse");
        qsort(fleet->units, fleet->unit_count, sizeof(struct unit *), by_name);
    }
    free(name);
    free(path);
}

void fleet_scan(struct fleet *fleet)
{
    for (size_t i = 0; i < fleet->unit_count; i++) {
        struct unit *unit = fleet->units[i];
        if (!unit->is_gone && !unit->is_claimed && access(unit->file, F_OK) != 0 &&
            errno == ENOENT) {
            unit->is_gone = true;
            on_log(unit, "info", "its file has gone", NULL);
        }
    }
    for (int is_confined = 0; is_confined < 2; is_confined++) {
        char *folder = mem_printf("%s%s", fleet->dir, is_confined ? "/api" : "");
        struct dirent **entries = NULL;
        int count = scandir(folder, &entries, NULL, alphasort);
        for (int i = 0; i < count; i++) {
            consider(fleet, folder, entries[i]->d_name, is_confined);
            free(entries[i]);
        }
        free(entries);
        free(folder);
    }
    fleet->scanned_ms = clock_steady_ms();
}

void unit_stop(struct unit *unit)
{
    if (!unit->is_stopping)
        child_signal(&unit->child, SIGTERM);
    unit->is_stopping = unit->child.pid != 0;
}

static void note_end(struct unit *unit)
{
    const struct child *child = &unit->child;
    bool was_stopped = unit->is_stopping, is_retried = unit->is_resumed && child->status;
    unit->is_stopping = unit->is_resumed = false;
    unit->due_ms = was_stopped || is_retried ? 0 : -1;
    bool has_failed = child->status && !was_stopped;
    mem_replace(&unit->error, !has_failed    ? NULL
                              : child->error ? child->error
                                             : "it did not finish");
    mem_replace(&unit->hint, has_failed ? child->hint : NULL);
    /* To start it again might take the job from its new owner, or repeat a verdict. */
    if (!has_failed || is_retried || child->is_fenced ||
        (child->status == EXIT_NO && !child->error))
        return;
    int64_t wait_ms = (int64_t)size_min((size_t)FIRST_BACK_OFF_MS << size_min(unit->failures++, 16),
                                        LONGEST_BACK_OFF_MS);
    unit->due_ms = clock_steady_ms() + wait_ms;
    unit->restarts++;
    char *text = mem_printf("failed with status %d; starting it again in %d s", child->status,
                            (int)(wait_ms / 1000));
    on_log(unit, "warning", text, NULL);
    free(text);
}

/* By the report, since a cut-over that has switched may still end with a failure. */
static void note_cutover(const struct fleet *fleet, struct unit *unit, struct buf *printed)
{
    struct arena arena = {0};
    struct error err;
    const struct json_node *report = json_read(&arena, buf_text(printed), printed->len, &err);
    const char *result = json_member_text(report, "result");
    const char *reverse = json_member_text(json_member(report, "reverse"), "state");
    if (result && reverse && strcmp(result, "switched") == 0) {
        bool has_turned = strcmp(reverse, "started") == 0;
        unit->is_cut_over = true;
        unit->reverses = has_turned || strcmp(reverse, "recorded") == 0;
        unit->due_ms = unit->failures = 0;
        mem_replace(&unit->error, NULL);
        mem_replace(&unit->hint, NULL);
        if (!has_turned)
            unit_stop(unit);
        if (!fleet_mark(fleet, unit, "reverse", unit->reverses, &err) ||
            !fleet_mark(fleet, unit, "cut-over", true, &err))
            log_error(&err);
    }
    arena_free(&arena);
}

/* Gives whether any is still running. */
static bool tend_tasks(struct fleet *fleet, struct unit *unit, bool ends)
{
    bool any = false;
    for (enum task_id id = 0; id < TASK_COUNT; id++) {
        struct task *task = &unit->tasks[id];
        const char *const *words = task_words[id];
        if (task->is_wanted && !ends)
            child_start(&task->child,
                        (struct child_plan){unit->file, unit->confine,
                                            *words ? NULL : task_names[id], words, true});
        if (ends && !task->is_stopping)
            child_signal(&task->child, SIGTERM);
        task->is_wanted = false;
        task->is_stopping = ends;
        if (child_attend(&task->child, &(struct child_hooks){on_log, NULL, unit}) &&
            id == TASK_CUTOVER)
            note_cutover(fleet, unit, &task->child.printed);
        any |= task->child.pid != 0;
    }
    return any;
}

/* Gives whether it has a process. */
static bool tend(struct fleet *fleet, struct unit *unit)
{
    struct child *child = &unit->child;
    bool ends = stop_requested() || unit->is_gone, has_tasks = tend_tasks(fleet, unit, ends);
    /* A cut-over that is asked to stop may need the job in order to undo itself. */
    bool is_switching = unit->tasks[TASK_CUTOVER].child.pid || unit->tasks[TASK_REHEARSE].child.pid;
    if (ends && !is_switching)
        unit_stop(unit);
    if (child_attend(child, &(struct child_hooks){on_log, on_state, unit}))
        note_end(unit);
    if (child->pid && unit->failures && clock_wall_us() - child->started_us > SOUND_RUN_US) {
        unit->failures = 0;
        mem_replace(&unit->error, NULL);
        mem_replace(&unit->hint, NULL);
    }
    if (!child->pid && !ends && !is_switching && !unit->is_held && !unit_is_retired(unit) &&
        !unit->is_claimed && unit->due_ms >= 0 && unit->due_ms <= clock_steady_ms()) {
        unit->has_old_dirs = true;
        child_start(child, (struct child_plan){unit->file, unit->confine,
                                               unit->reverses ? "reverse" : NULL});
        if (!child->pid)
            note_end(unit);
    }
    return has_tasks || child->pid;
}

static void watch(struct pollfd **waits, size_t *count, const struct child *child)
{
    if (child->pid)
        *ARRAY_PUSH(*waits, *count) = (struct pollfd){child->pipe, POLLIN};
}

void fleet_run(struct fleet *fleet)
{
    for (size_t count = 0; count != 1 || !stop_requested();) {
        struct pollfd *waits = NULL;
        count = 0;
        *ARRAY_PUSH(waits, count) = (struct pollfd){fleet->wake, POLLIN};
        pthread_mutex_lock(&fleet->lock);
        if (!fleet->scanned_ms || clock_steady_ms() - fleet->scanned_ms >= SCAN_MS)
            fleet_scan(fleet);
        size_t kept = 0;
        for (size_t i = 0; i < fleet->unit_count; i++) {
            struct unit *unit = fleet->units[i];
            if (!tend(fleet, unit) && unit->is_gone && !unit->is_claimed) {
                unit_free(unit);
                continue;
            }
            fleet->units[kept++] = unit;
            watch(&waits, &count, &unit->child);
            for (size_t id = 0; id < TASK_COUNT; id++)
                watch(&waits, &count, &unit->tasks[id].child);
        }
        fleet->unit_count = kept;
        pthread_mutex_unlock(&fleet->lock);
        if (count > 1 || !stop_requested())
            poll(waits, count, TEND_MS);
        eventfd_read(fleet->wake, &(eventfd_t){0});
        free(waits);
    }
}

void fleet_wake(struct fleet *fleet)
{
    eventfd_write(fleet->wake, 1);
}

static bool take_dir(struct fleet *fleet, const char *dir, struct error *err)
{
    fleet->dir = realpath(dir, NULL);
    if (!fleet->dir) {
        error_format_errno(err, errno, "open %s", dir);
        err->kind = ERROR_USAGE;
        return error_hint(err, "serve needs a folder, which may be empty");
    }
    char *own = mem_printf("%s/.serve", fleet->dir);
    fleet->dir_lock = lock_state_dir(own, err);
    free(own);
    if (fleet->dir_lock >= 0)
        return true;
    if (err->kind != ERROR_CONFIG)
        return error_hint(err, "serve keeps a few files of its own in the folder");
    return error_set(err, ERROR_CONFIG, "another dbweir is serving %s", fleet->dir);
}

struct fleet *fleet_open(const char *dir, struct error *err)
{
    struct fleet *fleet = mem_alloc(1, sizeof *fleet);
    *fleet = (struct fleet){.dir_lock = -1, .wake = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK)};
    if (fleet->wake < 0)
        abort();
    pthread_mutex_init(&fleet->steering, NULL);
    pthread_mutex_init(&fleet->lock, NULL);
    if (!dir) {
        *ARRAY_PUSH(fleet->units, fleet->unit_count) = mem_alloc(1, sizeof(struct unit));
    } else if (take_dir(fleet, dir, err)) {
        fleet_scan(fleet);
    } else {
        fleet_close(fleet);
        return NULL;
    }
    return fleet;
}

void fleet_close(struct fleet *fleet)
{
    if (!fleet)
        return;
    for (size_t i = 0; i < fleet->unit_count; i++)
        unit_free(fleet->units[i]);
    if (fleet->dir_lock >= 0)
        close(fleet->dir_lock);
    close(fleet->wake);
    pthread_mutex_destroy(&fleet->steering);
    pthread_mutex_destroy(&fleet->lock);
    free(fleet->units);
    free(fleet->dir);
    free(fleet);
}
