#include "cli/targets.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/queue.h"
#include "base/thread.h"
#include "cli/run.h"
#include "engine/fan/fan.h"
#include "engine/retry.h"
#include "engine/status.h"
#include "job/local_request.h"
#include "job/registry.h"
#include "job/request.h"
#include "job/url.h"

#include <xxhash.h>

enum {
    TEND_MS = 200
};

struct branch {
    const struct job_draft *draft;
    size_t number;
    struct settings settings;
    struct run *run;
    struct scope scope;
    struct status status;
    pthread_t thread;
    struct queue *ended; /* Gets the branch when its job is over. */
    bool ok, refused;
    struct error err;
};

struct branches {
    struct branch *items;
    size_t count;
};

static bool is_stream(const char *target)
{
    const struct driver *driver =
        url_is_url(target) ? registry_find_driver(target, strcspn(target, ":"), &(struct error){0})
                           : NULL;
    return local_request_knows(target) || registry_store_dir(target) || (driver && driver->sink);
}

static bool check_apart(const struct branches *all, const struct branch *last, struct error *err)
{
    const struct spec *spec = run_spec(last->run);
    if (spec->pair)
        return error_set(err, ERROR_USAGE, "--two-way does not go with several targets");
    if (spec->source.path_count && strcmp(spec->source.paths[0], "-") == 0)
        return error_set(err, ERROR_USAGE, "standard input as the source can feed only one target");
    for (const struct branch *other = all->items; other < last; other++) {
        if (strcmp(run_spec(other->run)->state_dir, spec->state_dir) != 0)
            continue;
        error_format(err, ERROR_USAGE, "the target %s would be the same job as %s",
                     spec->target.display, run_spec(other->run)->target.display);
        return error_hint(err, "give each target a name of its own");
    }
    return true;
}

/* Every mistake in the file shows before any job starts. */
static bool build(struct branches *all, const struct job_draft *draft, struct error *err)
{
    for (size_t number = 1; number <= draft->target_count; number++) {
        if (draft->command == COMMAND_VERIFY &&
            is_stream(draft_value(draft, number, OPTION_TARGET)))
            continue;
        struct branch *branch = &all->items[all->count++];
        *branch = (struct branch){draft, number};
        draft_settle(draft, number, SIZE_MAX, &branch->settings);
        branch->run = run_new(&branch->settings, err);
        if (!branch->run || !check_apart(all, branch, err))
            return job_file_locate(draft, number, err);
        const char *name = draft_value(draft, number, OPTION_NAME);
        branch->scope.label = name ? name : run_spec(branch->run)->target.display;
        branch->scope.status = &branch->status;
    }
    return all->count ||
           error_set(err, ERROR_USAGE, "%s: no target has tables to verify", draft->file.path);
}

/* The others go on meanwhile, so a job that has no end waits for its target as long as it takes. */
static void *run_branch(void *argument)
{
    struct branch *self = argument;
    const struct spec *spec = run_spec(self->run);
    struct scope *outer = scope_enter(&self->scope);
    bool is_endless = self->ended && spec->streams && spec_is_endless(spec);
    struct retry retry = {spec->retry_for_s, .armed = is_endless && spec->outwaits_target};
    while (!(self->ok = run_go(self->run, false, &self->refused, &self->err))) {
        retry_extend(&retry);
        if (!retry_again(&retry, &self->err))
            break;
    }
    if (!self->ok && self->err.kind != ERROR_STOPPED) {
        job_file_locate(self->draft, self->number, &self->err);
        log_error(&self->err);
    }
    scope_enter(outer);
    if (self->ended)
        queue_push(self->ended, self, 0);
    return NULL;
}

/* It belongs to the file, whichever targets that has. The caller frees it. */
static char *capture_dir(const struct job_draft *draft)
{
    const char *state = draft_value(draft, 0, OPTION_STATE),
               *slash = strrchr(draft->file.path, '/');
    if (state)
        return mem_printf("%s/capture", state);
    char *root = request_state_root();
    char *file = mem_printf("%s/%s", draft->folder, slash ? slash + 1 : draft->file.path);
    char *dir = mem_printf("%s/capture-%08x", root, (unsigned)XXH3_64bits(file, strlen(file)));
    free(file);
    free(root);
    return dir;
}

static bool share_capture(const struct branches *all, struct fan **fan, struct error *err)
{
    struct spec **specs = NULL;
    size_t count = 0;
    for (size_t i = 0; i < all->count; i++) {
        struct spec *spec = run_spec(all->items[i].run);
        if (settings_text(&all->items[i].settings, OPTION_DRY_RUN))
            continue;
        if (fan_suits(spec))
            *ARRAY_PUSH(specs, count) = spec;
        else if (spec->streams && rules_conceal(&spec->stage.rules))
            log_info("%s reads the source itself: a shared store would hold what it conceals",
                     all->items[i].scope.label);
    }
    char *dir = capture_dir(all->items->draft);
    *fan = count > 1 ? fan_open(specs, count, dir, err) : NULL;
    if (*fan)
        log_info("one capture feeds %zu targets, through %s", count, dir);
    free(dir);
    free(specs);
    return *fan || count < 2;
}

static bool run_side_by_side(const struct branches *all, struct error *err)
{
    struct fan *fan;
    if (!share_capture(all, &fan, err))
        return false;
    struct queue *ended = queue_new(SIZE_MAX);
    for (struct branch *branch = all->items; branch < all->items + all->count; branch++) {
        branch->ended = ended;
        thread_start(&branch->thread, run_branch, branch);
    }
    for (size_t left = all->count; left;) {
        const struct branch *branch = queue_pop(ended, TEND_MS, &(bool){false});
        if (branch)
            pthread_join(branch->thread, NULL);
        left -= branch != NULL;
        if (fan)
            fan_tend(fan);
    }
    queue_free(ended, free);
    fan_close(fan);
    return true;
}

static void run_in_turn(const struct branches *all)
{
    for (struct branch *branch = all->items; branch < all->items + all->count; branch++) {
        log_info("target %s", branch->scope.label);
        run_branch(branch);
    }
}

/* What needs a person outweighs what may pass, and that an interruption. */
static int weight_of(const struct error *err)
{
    return err->kind == ERROR_STOPPED                         ? 1
           : error_is_passing(err) || err->kind == ERROR_BUSY ? 2
                                                              : 3;
}

static bool sum_up(const struct branches *all, bool *refused, struct error *err)
{
    const struct error *worst = NULL;
    struct buf names = {0};
    size_t failures = 0;
    for (const struct branch *branch = all->items; branch < all->items + all->count; branch++) {
        *refused |= branch->refused;
        if (!branch->ok && (!worst || weight_of(&branch->err) > weight_of(worst)))
            worst = &branch->err;
        if (!branch->ok && branch->err.kind != ERROR_STOPPED)
            buf_printf(&names, "%s%s", failures++ ? ", " : "", branch->scope.label);
    }
    if (worst)
        error_format(err, worst->kind, "%zu of %zu targets failed: %s", failures, all->count,
                     buf_text(&names));
    buf_free(&names);
    return !worst;
}

bool targets_run(const struct job_draft *draft, bool *refused, struct error *err)
{
    struct branches all = {mem_alloc(draft->target_count, sizeof *all.items)};
    bool ok = build(&all, draft, err);
    bool rehearses = true, quiet = true, verifies_tls = false;
    for (size_t i = 0; ok && i < all.count; i++) {
        const struct settings *settings = &all.items[i].settings;
        rehearses &= settings_text(settings, OPTION_DRY_RUN) != NULL;
        quiet &= settings_text(settings, OPTION_QUIET) != NULL;
        verifies_tls |= run_verifies_tls(all.items[i].run);
    }
    bool writes = draft->command != COMMAND_VERIFY && draft->command != COMMAND_CHECK && !rehearses;
    if (ok)
        run_set_up(quiet, verifies_tls);
    if (ok && !writes)
        run_in_turn(&all);
    ok = ok && (!writes || run_side_by_side(&all, err)) && sum_up(&all, refused, err);
    for (size_t i = 0; i < all.count; i++) {
        run_free(all.items[i].run);
        map_free(&all.items[i].scope.warned);
        arena_free(&all.items[i].settings.arena);
    }
    free(all.items);
    return ok;
}
