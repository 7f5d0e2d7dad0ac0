#include "web/child.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/json_read.h"
#include "base/lines.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define LONGEST_OUTPUT_BYTES (64 * MIB)

enum {
    EXIT_FAILED = 3,
    EXIT_SIGNAL = 128,
    POLL_MS = 100,
    READS_AT_ONCE = 64, /* One that talks without end must not hold up the others. */
};

static bool is_withheld(const char *entry, bool is_confined)
{
    if (is_confined) /* Libraries read it as they are loaded, before the job could drop it. */
        return strncmp(entry, "LD_LIBRARY_PATH=", 16) != 0;
    return strncmp(entry, "DBWEIR_TOKEN=", 13) == 0 || strncmp(entry, "DBWEIR_SERVED_", 14) == 0;
}

static char **make_environment(struct arena *arena, struct child_plan plan)
{
    char **entries = NULL;
    size_t count = 0;
    for (char **entry = environ; entry && *entry; entry++) {
        if (!is_withheld(*entry, plan.confine))
            *ARRAY_PUSH(entries, count) = *entry;
    }
    *ARRAY_PUSH(entries, count) = arena_printf(arena, CHILD_SERVER_VARIABLE "=%d", (int)getpid());
    if (plan.task)
        *ARRAY_PUSH(entries, count) = arena_printf(arena, CHILD_TASK_VARIABLE "=%s", plan.task);
    *ARRAY_PUSH(entries, count) = NULL;
    return entries;
}

/* In a group of its own, or Ctrl-C would reach it twice, and the second time end it at once. */
static int spawn(struct child *child, struct child_plan plan, int errors)
{
    const char *words[16] = {"dbweir", "run", plan.file, "--confine", plan.confine};
    size_t count = plan.confine ? 5 : 3;
    for (const char *const *word = plan.words; word && *word; word++)
        words[count++] = *word;
    words[count] = NULL;
    struct arena arena = {0};
    char **environment = make_environment(&arena, plan);
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, errors, STDERR_FILENO);
    if (child->output >= 0)
        posix_spawn_file_actions_adddup2(&actions, child->output, STDOUT_FILENO);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGMASK);
    int code = posix_spawn(&child->pid, "/proc/self/exe", &actions, &attributes,
                           (char *const *)words, environment);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(environment);
    arena_free(&arena);
    return code;
}

static void finish(struct child *child, int status)
{
    struct buf *printed = &child->printed;
    while (child->output >= 0 && printed->len < LONGEST_OUTPUT_BYTES) {
        ssize_t len =
            pread(child->output, buf_reserve(printed, 4 * KIB), 4 * KIB, (off_t)printed->len);
        if (len <= 0)
            break;
        printed->len += (size_t)len;
    }
    if (child->output >= 0)
        close(child->output);
    if (child->pipe >= 0)
        close(child->pipe);
    child->pid = 0;
    child->status = status;
    child->ended_us = clock_wall_us();
}

void child_start(struct child *child, struct child_plan plan)
{
    child_free(child);
    child->started_us = clock_wall_us();
    child->output = plan.keeps_output ? memfd_create("report", MFD_CLOEXEC) : -1;
    int ends[2] = {-1, -1};
    int code = (plan.keeps_output && child->output < 0) || pipe2(ends, O_CLOEXEC) != 0 ||
                       fcntl(ends[0], F_SETFL, O_NONBLOCK) != 0
                   ? errno
                   : spawn(child, plan, ends[1]);
    child->pipe = ends[0];
    if (ends[1] >= 0)
        close(ends[1]);
    if (!code)
        return;
    struct error err;
    error_format_errno(&err, code, "start a process");
    child->error = mem_strdup(err.message);
    finish(child, EXIT_FAILED);
}

/* What is neither JSON nor a state comes from a library, or from a crash. */
static void take_line(struct child *child, char *line, const struct child_hooks *hooks)
{
    struct arena arena = {0};
    const struct json_node *entry = json_read(&arena, line, strlen(line), &(struct error){0});
    const char *level = json_member_text(entry, "level"), *hint = json_member_text(entry, "hint");
    const char *message = json_member_text(entry, "message"), *name, *dir;
    const char *label = json_member_text(entry, "job");
    if (level && message) {
        message = label ? arena_printf(&arena, "%s: %s", label, message) : message;
        if (strcmp(level, "error") == 0) {
            mem_replace(&child->error, message);
            mem_replace(&child->hint, hint);
            child->is_fenced |= json_member(entry, "fenced") != NULL;
        }
        if (hooks)
            hooks->log(hooks->context, level, message, hint);
    } else if (hooks && hooks->state && strncmp(line, "state /", 7) == 0) {
        char *text = arena_printf(&arena, "%s\n", line);
        if (lines_next(&text, &name, &dir))
            hooks->state(hooks->context, dir);
    } else if (hooks && *line) {
        hooks->log(hooks->context, "warning", line, NULL);
    }
    arena_free(&arena);
}

/* False once the pipe has ended. */
static bool drain(struct child *child, const struct child_hooks *hooks)
{
    char bytes[4 * KIB];
    ssize_t len = -1;
    for (int i = 0; i < READS_AT_ONCE && (len = read(child->pipe, bytes, sizeof bytes)) > 0; i++) {
        for (const char *at = bytes; at < bytes + len; at++) {
            if (*at == '\n') {
                buf_text(&child->line);
                take_line(child, child->line.data, hooks);
                child->line.len = 0;
            } else if (child->line.len < 64 * KIB) {
                buf_char(&child->line, *at);
            }
        }
    }
    return len != 0;
}

bool child_attend(struct child *child, const struct child_hooks *hooks)
{
    int status;
    if (!child->pid)
        return false;
    /* A process closes its standard error only as it ends. */
    if (waitpid(child->pid, &status, drain(child, hooks) ? WNOHANG : 0) != child->pid)
        return false;
    drain(child, hooks);
    if (WIFSIGNALED(status)) {
        free(child->error);
        child->error = mem_printf("its process was ended by signal %d", WTERMSIG(status));
        mem_replace(&child->hint, NULL);
    }
    finish(child, WIFEXITED(status) ? WEXITSTATUS(status) : EXIT_SIGNAL + WTERMSIG(status));
    return true;
}

bool child_run(struct child *child, struct child_plan plan, int timeout_s, struct error *err)
{
    int64_t end_ms = clock_steady_ms() + (int64_t)timeout_s * 1000;
    bool is_late = false;
    plan.keeps_output = true;
    for (child_start(child, plan); child->pid; child_attend(child, NULL)) {
        is_late = clock_steady_ms() > end_ms;
        if (is_late || stop_requested())
            child_signal(child, SIGKILL);
        poll(&(struct pollfd){child->pipe, POLLIN}, 1, POLL_MS);
    }
    if (!child->status)
        return true;
    if (is_late)
        return error_set(err, ERROR_TRANSIENT, "there was no answer within %d seconds", timeout_s);
    error_format(err, child->status == 2 ? ERROR_USAGE : ERROR_TRANSIENT, "%s",
                 child->error ? child->error : "it failed");
    return error_hint(err, "%s", child->hint ? child->hint : "");
}

void child_signal(const struct child *child, int number)
{
    if (child->pid > 0)
        kill(child->pid, number);
}

void child_free(struct child *child)
{
    buf_free(&child->line);
    buf_free(&child->printed);
    free(child->error);
    free(child->hint);
    *child = (struct child){0};
}
