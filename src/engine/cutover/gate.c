#include "base/clock.h"
#include "base/log.h"
#include "engine/cutover/state.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <spawn.h>
#include <strings.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COMMAND_POLL_MS = 2,
    ANSWER_POLL_MS = 100,
    LIFELINE_FD = 3, /* As the prelude has it. */
};

static const char *const roles[] = {"source", "target"};
static const char *const fence_options[] = {"--fence", "--target-fence"};

bool gate_ask(const char *question, bool *agreed, struct error *err)
{
    struct buf line = {0};
    char letter = 0;
    bool ok = true;
    log_warn("%s Type yes to go on", question);
    while (ok && letter != '\n') {
        ok = stop_check(err);
        if (!ok || poll(&(struct pollfd){STDIN_FILENO, POLLIN}, 1, ANSWER_POLL_MS) <= 0)
            continue;
        if (read(STDIN_FILENO, &letter, 1) != 1)
            break;
        if (letter > ' ' && line.len < KIB)
            buf_char(&line, letter);
    }
    if (ok && letter != '\n' && !line.len) {
        error_format(err, ERROR_USAGE, "standard input has ended without an answer");
        ok = error_hint(err, "--yes goes on without asking");
    }
    *agreed = strcasecmp(buf_text(&line), "yes") == 0 || strcasecmp(buf_text(&line), "y") == 0;
    buf_free(&line);
    return ok;
}

/*
 * In a process group of its own, so that all of it can be ended. A watcher in the group does that
 * if the pipe `lifeline` closes without a line, lest it outlive us and act during the next run.
 */
static int spawn(const struct cutover *self, enum side side, const char *action, int lifeline,
                 pid_t *pid)
{
    static const char prelude[] =
        "( (read -r line <&3 || kill -s KILL 0) & ); exec 3<&-; "
        "export DBWEIR_FENCE=\"$1\" DBWEIR_SIDE=\"$2\" DBWEIR_JOB=\"$3\"; ";
    char *script = mem_printf("%s%s", prelude, self->request->fences[side].command);
    const char *words[] = {"sh",   "-c",        script,           "dbweir",
                           action, roles[side], self->spec->name, NULL};
    posix_spawn_file_actions_t actions;
    posix_spawnattr_t attributes;
    sigset_t usual;
    sigemptyset(&usual);
    sigaddset(&usual, SIGPIPE);
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, lifeline, LIFELINE_FD);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
    posix_spawn_file_actions_addclosefrom_np(&actions, LIFELINE_FD + 1);
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigdefault(&attributes, &usual);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETPGROUP | POSIX_SPAWN_SETSIGDEF);
    int code = posix_spawn(pid, "/bin/sh", &actions, &attributes, (char *const *)words, environ);
    posix_spawnattr_destroy(&attributes);
    posix_spawn_file_actions_destroy(&actions);
    free(script);
    return code;
}

/* False if it had to be killed. */
static bool await_command(pid_t pid, int *status)
{
    while (waitpid(pid, status, WNOHANG) == 0) {
        if (clock_sleep_ms(COMMAND_POLL_MS))
            continue;
        kill(-pid, SIGKILL);
        waitpid(pid, status, 0);
        return false;
    }
    return true;
}

static bool run_command(const struct cutover *self, enum side side, const char *action,
                        struct error *err)
{
    if (!self->request->fences[side].command) {
        error_format(err, ERROR_USAGE, "an earlier cut-over has fenced the %s with a command",
                     roles[side]);
        return error_hint(err, "give the same %s command:CMD again", fence_options[side]);
    }
    pid_t pid;
    int lifeline[2];
    if (pipe2(lifeline, O_CLOEXEC) != 0)
        return error_errno(err, errno, "run the command of %s", fence_options[side]);
    int status = -1, code = spawn(self, side, action, lifeline[0], &pid);
    bool has_ended = !code && await_command(pid, &status);
    if (has_ended && write(lifeline[1], "\n", 1) != 1) /* What it has left running may stay. */
        code = errno;
    close(lifeline[0]);
    close(lifeline[1]);
    if (code)
        return error_errno(err, code, "run the command of %s", fence_options[side]);
    if (!has_ended)
        return stop_check(err);
    return !status ||
           error_set(err, ERROR_CONFIG, "the command of %s, asked to %s the %s, ended with %s %d",
                     fence_options[side], action, roles[side],
                     WIFSIGNALED(status) ? "signal" : "status",
                     WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status));
}

/* NULL unless the side is fenced by its driver. */
static const struct fence_ops *own_fence(const struct cutover *self, enum side side)
{
    return self->record.fences[side] == FENCE_READ_ONLY ? cutover_driver(self, side)->fence : NULL;
}

static bool check_own_fence(struct cutover *self, enum side side, struct error *err)
{
    struct findings *out = &self->report->findings;
    const struct fence_ops *fence = own_fence(self, side);
    const char *fix = NULL;
    if (!fence || job_has_one_server(&self->job)) {
        findings_add(out, "fence", FINDING_ERROR, roles[side],
                     fence ? "read-only cannot fence one side where both are on one server"
                           : "dbweir cannot make this kind of server read-only");
        findings_fix(out, "give %s command:CMD or manual", fence_options[side]);
        return true;
    }
    if ((fence->check && !fence->check(self->admins[side], &self->scopes[side], out, err)) ||
        !fence->list_exempt(self->admins[side], out, err) ||
        (side == SIDE_TARGET && fence->passes &&
         !fence->passes(self->job.target, &out->arena, &fix, err)))
        return false;
    if (fix) {
        findings_add(out, "fence", FINDING_ERROR, "target",
                     "the fence would stop the job's own account too");
        findings_fix(out, "%s and start the job again; or give --target-fence none", fix);
    }
    return true;
}

bool gate_check(struct cutover *self, enum side side, struct error *err)
{
    struct findings *out = &self->report->findings;
    const struct fence_ops *fence = cutover_driver(self, side)->fence;
    enum fence_kind kind = self->record.fences[side] = self->request->fences[side].kind;
    if (kind == FENCE_NONE) {
        findings_add(out, "fence", FINDING_WARNING, roles[side],
                     "it is not fenced, so nothing stops writes to it before the switch");
        findings_fix(out, "keep the application away until then, or give --target-fence");
    }
    return (kind != FENCE_READ_ONLY || check_own_fence(self, side, err)) &&
           (side != SIDE_SOURCE || !fence || !fence->check_source ||
            fence->check_source(self->admins[side], &self->scopes[side], out, err));
}

bool gate_confirm(struct cutover *self, struct error *err)
{
    const struct fence_ops *fence = own_fence(self, SIDE_SOURCE);
    if (!fence || !fence->check) {
        log_warn("dbweir cannot see whether the source's fence still holds");
        return true;
    }
    struct findings findings = {0};
    bool is_closed = false,
         ok = fence->check(self->admins[SIDE_SOURCE], &self->scopes[SIDE_SOURCE], &findings, err);
    for (size_t i = 0; i < findings.count; i++)
        is_closed |= strcmp(findings.items[i].id, "fence-closed") == 0;
    findings_free(&findings);
    if (!ok || is_closed)
        return ok;
    error_format(err, ERROR_CONFIG, "job %s was cut over, but its source takes writes again",
                 self->spec->name);
    return error_hint(err, "after a cut-over back, dbweir job remove clears this job, and a new "
                           "one can be cut over; otherwise set read_only there again");
}

bool gate_save(struct cutover *self, enum side side, struct error *err)
{
    self->record.fences[side] = self->request->fences[side].kind;
    self->record.saved[side].len = 0;
    const struct fence_ops *fence = own_fence(self, side);
    return !fence || !fence->save ||
           fence->save(self->admins[side], &self->record.saved[side], err);
}

static bool ask_to_close(const struct cutover *self, enum side side, struct error *err)
{
    bool agreed = !self->request->asks || self->record.step >= SWITCH_SWITCHED;
    const char *question = side == SIDE_SOURCE
                               ? "Block the application's writes to the source now."
                               : "See that the application cannot write to the target.";
    return agreed ||
           (gate_ask(question, &agreed, err) &&
            (agreed || error_set(err, ERROR_CONFIG, "the %s has not been fenced", roles[side])));
}

bool gate_close(struct cutover *self, enum side side, struct error *err)
{
    const struct fence_ops *fence = own_fence(self, side);
    if (fence)
        return fence->close(self->admins[side], &self->scopes[side], side == SIDE_TARGET, err);
    if (self->record.fences[side] == FENCE_COMMAND)
        return run_command(self, side, "close", err);
    return self->record.fences[side] != FENCE_MANUAL || ask_to_close(self, side, err);
}

bool gate_lower(struct cutover *self, struct error *err)
{
    const struct fence_ops *fence = own_fence(self, SIDE_SOURCE);
    return !fence || fence->close(self->admins[SIDE_SOURCE], &self->scopes[SIDE_SOURCE], true, err);
}

bool gate_open(struct cutover *self, enum side side, bool surely, struct error *err)
{
    const struct fence_ops *fence = own_fence(self, side);
    if (fence)
        return fence->open(self->admins[side], &self->scopes[side],
                           buf_text(&self->record.saved[side]), surely, err);
    if (self->record.fences[side] == FENCE_MANUAL && (surely || side == SIDE_SOURCE))
        log_warn("allow the application's writes to the %s now", roles[side]);
    return self->record.fences[side] != FENCE_COMMAND || run_command(self, side, "open", err);
}

bool gate_clear(struct cutover *self, enum side side, struct error *err)
{
    const struct fence_ops *fence = own_fence(self, side);
    return !fence || !fence->clear || fence->clear(self->admins[side], &self->scopes[side], err);
}

bool cutover_list_exempt(const struct spec *spec, const struct cutover_request *request,
                         struct findings *out, struct error *err)
{
    bool ok = true,
         applies = spec->target.driver && spec->target.driver->fence && spec->source.driver->scan;
    for (size_t side = 0; ok && applies && side < 2; side++) {
        const struct endpoint *admin = &request->fences[side].admin;
        if (!admin->driver->fence) {
            findings_add(out, "fence-accounts", FINDING_NOTE, roles[side],
                         "dbweir cannot make this kind of server read-only for a cut-over");
            findings_fix(out, "that will need %s command:CMD or manual", fence_options[side]);
            continue;
        }
        void *conn = admin->driver->connect(admin, err);
        ok = conn && admin->driver->fence->list_exempt(conn, out, err);
        admin->driver->disconnect(conn);
    }
    return ok;
}
