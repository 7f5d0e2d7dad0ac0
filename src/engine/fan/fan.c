#include "engine/fan/fan.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/fan/tap.h"
#include "engine/store/label.h"
#include "model/name.h"
#include "store/consumer.h"
#include "store/trim.h"

#include <inttypes.h>
#include <xxhash.h>

enum {
    SYNC_PAUSE_MS = 1000, /* No job waits for these syncs. */
    START_POLL_MS = 2,
};

struct branch {
    struct tap tap;
    const struct spec *spec;
    char *consumer;
    bool is_dropped; /* The store keeps nothing for it. */
};

struct fan {
    struct trunk trunk;
    struct spec spec; /* Of the capture. It borrows all but its selection from the first job's. */
    struct branch *branches;
    size_t count;
    bool is_registered;
};

/*
 * A source that has `confirm` keeps its log for each reader anyway. And a store would hold the
 * values that a job is to conceal.
 */
bool fan_suits(const struct spec *spec)
{
    const struct capture_ops *capture = spec->source.driver->capture;
    return spec->streams && !spec->no_store && !spec->source.path_count && !spec->pair &&
           !rules_conceal(&spec->stage.rules) && capture->advance && !capture->confirm;
}

static bool has_pattern(const struct patterns *patterns, const struct pattern *wanted)
{
    for (const struct pattern *at = patterns->items; at < patterns->items + patterns->count; at++) {
        if (strcmp(at->db, wanted->db) == 0 && strcmp(at->name, wanted->name) == 0 &&
            at->exact_db == wanted->exact_db && at->exact_name == wanted->exact_name)
            return true;
    }
    return false;
}

static void add_pattern(struct patterns *patterns, const struct pattern *pattern)
{
    if (has_pattern(patterns, pattern))
        return;
    struct pattern *copy = ARRAY_PUSH(patterns->items, patterns->count);
    *copy = *pattern;
    copy->db = mem_strdup(pattern->db);
    copy->name = mem_strdup(pattern->name);
}

static bool all_leave_out(const struct fan *fan, const struct pattern *pattern)
{
    for (size_t i = 0; i < fan->count; i++) {
        const struct selection *its = &fan->branches[i].spec->stage.selection;
        if (!has_pattern(&its->exclude, pattern) && !has_pattern(&its->parked, pattern))
            return false;
    }
    return true;
}

/* Every table that any job wants, and perhaps more. */
static void select_all(struct fan *fan, struct selection *all)
{
    for (size_t i = 0; i < fan->count; i++) {
        const struct selection *its = &fan->branches[i].spec->stage.selection;
        if (!its->include.count) /* Which leaves out the server's own, that another may name. */
            add_pattern(&all->include, &(struct pattern){(char[]){"*"}, (char[]){"*"}});
        for (size_t at = 0; at < its->include.count; at++)
            add_pattern(&all->include, &its->include.items[at]);
        for (size_t at = 0; at < its->exclude.count; at++) {
            if (all_leave_out(fan, &its->exclude.items[at]))
                add_pattern(&all->exclude, &its->exclude.items[at]);
        }
        for (size_t at = 0; at < its->parked.count; at++) {
            if (all_leave_out(fan, &its->parked.items[at]))
                add_pattern(&all->parked, &its->parked.items[at]);
        }
    }
}

static void plan_capture(struct fan *fan)
{
    struct spec *spec = &fan->spec;
    *spec = *fan->branches->spec;
    spec->stage = (struct stage){0};
    select_all(fan, &spec->stage.selection);
    spec->until = NULL;
    spec->met_marks = &fan->trunk.met_marks;
    for (size_t i = 0; i < fan->count; i++) {
        const struct spec *its = fan->branches[i].spec;
        if (its->copies || !name_identical(its->from, spec->from))
            spec->from = NULL;
    }
    if (!spec->store_limit_bytes)
        spec->store_limit_bytes = store_default_limit(fan->trunk.dir);
}

/* Whether the store that is there has these tables of this server, which still has what follows. */
static bool can_go_on(struct fan *fan, void *conn)
{
    const struct driver *origin = fan->trunk.origin;
    struct store_survey survey;
    struct error err;
    bool ok = store_survey(fan->trunk.dir, NULL, &survey, &err) && survey.last;
    struct store_label wanted = label_of(&fan->spec, &survey.arena);
    ok = ok && label_serves(&survey.label, &wanted) &&
         name_identical(survey.label.identity, origin->describe->profile(conn)->identity) &&
         origin->capture->can_resume(conn, survey.last, &err);
    arena_free(&survey.arena);
    return ok;
}

static void prepare(void *context, struct capture_request *request)
{
    (void)context;
    (void)request;
}

/* A job that is new to the store may want all of it. Those that have left the file want none. */
static bool register_jobs(struct fan *fan, const char *start, struct error *err)
{
    const char *dir = fan->trunk.dir;
    struct consumers known = {0};
    bool ok = consumers_list(dir, &known, err);
    for (size_t i = 0; ok && i < known.count; i++) {
        size_t at = 0;
        while (at < fan->count && strcmp(fan->branches[at].consumer, known.items[i].name) != 0)
            at++;
        ok = at < fan->count || consumer_forget(dir, known.items[i].name, err);
    }
    arena_free(&known.arena);
    for (size_t i = 0; ok && i < fan->count; i++) {
        char *place = NULL;
        ok = consumer_load(dir, fan->branches[i].consumer, &place, err) &&
             (place || consumer_save(dir, fan->branches[i].consumer, start, false, err));
        free(place);
    }
    fan->is_registered = true;
    return ok;
}

static bool admit(void *context, const struct batch *batch, struct error *err)
{
    struct fan *fan = context;
    if (fan->is_registered)
        return true;
    fan->trunk.first = mem_strdup(batch->checkpoint);
    return register_jobs(fan, batch->checkpoint, err);
}

static bool open_recorder(struct fan *fan, const char *identity, bool afresh, struct error *err)
{
    struct trunk *trunk = &fan->trunk;
    int64_t keep_s = fan->spec.store_keep_s < 0 ? 0 : fan->spec.store_keep_s;
    trunk->recorder = recorder_open(
        &(struct recorder_plan){
            &fan->spec, trunk->dir, identity, afresh, keep_s, SYNC_PAUSE_MS, {prepare, admit, fan}},
        err);
    if (!trunk->recorder && !afresh && err->kind == ERROR_CORRUPT) {
        log_warn("%s; the shared store will be filled again from the source", err->message);
        return open_recorder(fan, identity, true, err);
    }
    trunk->from = afresh ? fan->spec.from : NULL;
    if (!trunk->recorder || afresh)
        return trunk->recorder && consumers_forget_all(trunk->dir, err);
    struct store_survey survey;
    bool ok = store_survey(trunk->dir, NULL, &survey, err) && register_jobs(fan, survey.first, err);
    arena_free(&survey.arena);
    return ok;
}

/* Jobs must not take their snapshots before the store has its beginning. */
static void start(struct fan *fan)
{
    struct recorder *recorder = fan->trunk.recorder;
    recorder_set_unattended(recorder, true);
    recorder_start(recorder);
    while (!store_written(recorder_writer(recorder)).segment &&
           !recorder_join(recorder, START_POLL_MS, &(struct error){0}))
        continue;
}

static bool capture(struct fan *fan, struct error *err)
{
    const struct driver *origin = fan->trunk.origin;
    void *conn = origin->connect(&fan->spec.source, err);
    if (!conn)
        return false;
    const struct server_profile *profile = origin->describe->profile(conn);
    fan->spec.stage.selection.fold = profile->folds_names;
    bool ok = open_recorder(fan, profile->identity, !can_go_on(fan, conn), err);
    origin->disconnect(conn);
    if (ok)
        start(fan);
    return ok;
}

struct fan *fan_open(struct spec *const *specs, size_t count, const char *dir, struct error *err)
{
    struct fan *fan = mem_alloc(1, sizeof *fan);
    fan->trunk = (struct trunk){mem_strdup(dir), specs[0]->source.driver};
    fan->branches = mem_alloc(count, sizeof *fan->branches);
    fan->count = count;
    for (size_t i = 0; i < count; i++) {
        const char *own = specs[i]->state_dir;
        fan->branches[i].spec = specs[i];
        fan->branches[i].consumer =
            mem_printf("%s-%08" PRIx32, specs[i]->name, (uint32_t)XXH3_64bits(own, strlen(own)));
    }
    plan_capture(fan);
    struct arena arena = {0};
    const char *aids = label_of(&fan->spec, &arena).aids;
    for (size_t i = 0; i < count; i++) {
        tap_attach(&fan->branches[i].tap, &fan->trunk, &specs[i]->source);
        fan->branches[i].tap.shuns_store = !name_identical(aids, label_of(specs[i], &arena).aids);
        specs[i]->no_store = true;
        specs[i]->shared_store = fan->trunk.dir;
    }
    arena_free(&arena);
    if (capture(fan, err))
        return fan;
    fan_close(fan);
    return NULL;
}

static bool save_places(struct fan *fan, struct error *err)
{
    bool ok = true;
    for (struct branch *branch = fan->branches; ok && branch < fan->branches + fan->count;
         branch++) {
        char *place = tap_take_confirmed(&branch->tap);
        if (place && branch->is_dropped)
            branch->is_dropped = !trunk_serves(&fan->trunk, place);
        ok = !place || branch->is_dropped ||
             consumer_save(fan->trunk.dir, branch->consumer, place, false, err);
        free(place);
    }
    return ok;
}

/* The job that is furthest behind; NULL unless some other is ahead of it. */
static struct branch *find_laggard(struct fan *fan, const struct consumers *known)
{
    store_contains *contains = fan->trunk.origin->capture->contains;
    const struct consumer *last = known->items;
    bool differ = false;
    for (size_t i = 1; i < known->count; i++) {
        const struct consumer *other = &known->items[i];
        bool is_behind = !contains(other->checkpoint, last->checkpoint);
        differ |= is_behind || !contains(last->checkpoint, other->checkpoint);
        last = is_behind ? other : last;
    }
    for (size_t i = 0; differ && i < fan->count; i++) {
        if (strcmp(fan->branches[i].consumer, last->name) == 0)
            return &fan->branches[i];
    }
    return NULL;
}

/* A full store would pause the capture, and so hold up every job for the sake of the slowest. */
static bool make_room(struct fan *fan, struct error *err)
{
    const char *dir = fan->trunk.dir;
    uint64_t crowded = fan->spec.store_limit_bytes / 4 * 3;
    if (store_measure(dir) < crowded)
        return true;
    struct store_retention rules = {-1, crowded, false, fan->trunk.origin->capture->contains};
    struct store_trimmed trimmed;
    struct consumers known = {0};
    bool ok = store_trim(dir, &rules, &trimmed, err) && consumers_list(dir, &known, err);
    struct branch *laggard = ok && trimmed.holder ? find_laggard(fan, &known) : NULL;
    free(trimmed.holder);
    arena_free(&known.arena);
    if (!laggard)
        return ok;
    log_warn("the shared store is nearly full, so it keeps no more for %s, which is furthest "
             "behind; that will need the source's own log",
             laggard->spec->target.display);
    laggard->is_dropped = true;
    return consumer_forget(dir, laggard->consumer, err) && make_room(fan, err);
}

void fan_tend(struct fan *fan)
{
    struct error err;
    if (store_written(recorder_writer(fan->trunk.recorder)).segment &&
        (!save_places(fan, &err) || !make_room(fan, &err)))
        log_warn_once("the shared store: %s", err.message);
}

void fan_close(struct fan *fan)
{
    if (!fan)
        return;
    struct error err;
    if (fan->trunk.recorder)
        fan_tend(fan);
    if (!recorder_close(fan->trunk.recorder, &err))
        log_warn("the shared store: %s", err.message);
    for (size_t i = 0; i < fan->count; i++) {
        tap_free(&fan->branches[i].tap);
        free(fan->branches[i].consumer);
    }
    selection_free(&fan->spec.stage.selection);
    free(fan->branches);
    free(fan->trunk.first);
    free(fan->trunk.dir);
    free(fan);
}
