#include "engine/loop/two_way.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/job.h"
#include "engine/loop/pair.h"

#include <signal.h>

struct direction {
    struct spec spec; /* It borrows all that it points to, but for the added tables. */
    struct migrate_hooks hooks;
    pthread_t thread;
    bool is_started, ok, refused;
    struct error err;
};

static bool check_request(const struct spec *spec, struct error *err)
{
    const struct driver *driver = spec->source.driver;
    const char *db = spec->source.db, *target_db = spec->target.db;
    if (spec->source.path_count || spec->source.store || driver != spec->target.driver ||
        !driver->scan || !driver->scan->look_up)
        return error_set(err, ERROR_USAGE, "--two-way needs MySQL or MariaDB on both sides");
    if (spec->stage.rename_count || (target_db && (!db || strcmp(db, target_db) != 0)))
        return error_set(err, ERROR_USAGE, "--two-way needs the same names on both sides");
    if (spec->until) {
        error_format(err, ERROR_USAGE, "--until names a place in one log, and --two-way reads two");
        return error_hint(err, "stop it with SIGTERM or Ctrl-C");
    }
    return true;
}

static bool check_table(const struct spec *spec, const struct table *table, struct error *err)
{
    if (!table->identity && !spec->runs_back)
        log_warn("%s.%s has no key, so conflicts in it are not detected", table->db, table->name);
    if (table_takes_cascades(table) && !spec->runs_back)
        log_warn_once("cascades into %s.%s are not in the log, so conflicts with them are not "
                      "detected: write a parent and its children on one side",
                      table->db, table->name);
    int column;
    return !table->identity ||
           pair_find_version(pair_rule(spec, name_of(table)), table, &column, err);
}

/* Not an error, since the table may yet be created. */
static void warn_of_idle_rules(const struct pair *pair, const struct inventory *inventory)
{
    for (size_t i = 0; i < pair->rule_count; i++) {
        const struct patterns *tables = &pair->rules[i].tables;
        bool is_used = !tables->count;
        for (size_t k = 0; !is_used && k < inventory->table_count; k++) {
            const struct table *table = inventory->tables[k].table;
            is_used = patterns_match(tables, table->db, table->name, true);
        }
        if (is_used)
            continue;
        struct buf list = {0};
        patterns_put(&list, tables);
        log_warn("--on-conflict names %s, which is no table of this job", buf_text(&list));
        buf_free(&list);
    }
}

/* The way back starts at the present, unless it has run before or is told otherwise. */
static bool survey(struct spec *spec, struct error *err)
{
    struct job job;
    bool ok = job_open(&job, spec, err) && progress_load(&job.progress, err) &&
              job_select_added(&job, err) && job_read_inventory(&job, err);
    for (size_t i = 0; ok && i < job.inventory.table_count; i++)
        ok = check_table(spec, job.inventory.tables[i].table, err);
    if (ok && !spec->runs_back)
        warn_of_idle_rules(spec->pair, &job.inventory);
    if (ok && spec->runs_back && !spec->from && !job.progress.checkpoint) {
        spec->from = "now";
        log_warn("what has been written to %s so far is not sent back; --back-from names an "
                 "earlier place",
                 spec->source.display);
    }
    job_close(&job);
    return ok;
}

/* The way back has the tables that `job add` has given the job. */
static bool share_added(const struct spec *forth, struct spec *back, struct error *err)
{
    struct buf list = {0};
    patterns_put(&list, &forth->stage.selection.added);
    bool ok = !list.len || patterns_parse(&back->stage.selection.added, buf_text(&list), NULL, err);
    buf_free(&list);
    return ok;
}

static bool blame(const struct spec *spec, struct error *err)
{
    return error_wrap(err, "from %s to %s", spec->source.display, spec->target.display);
}

/* The rehearsal has shown them all. */
static void log_errors(const struct findings *findings)
{
    for (size_t i = 0; i < findings->count; i++) {
        if (findings->items[i].level == FINDING_ERROR)
            log_warn("%s: %s", findings->items[i].object, findings->items[i].message);
    }
}

static void *run(void *argument)
{
    struct direction *self = argument;
    self->ok = migrate_run(&self->spec, &self->hooks, &self->refused, &self->err) ||
               self->err.kind == ERROR_STOPPED || blame(&self->spec, &self->err);
    if (!stop_requested())
        stop_request(SIGTERM);
    return NULL;
}

/* One lease stands for both directions, so that one process has them both. */
static void start_way_back(void *context)
{
    struct direction *self = context;
    self->is_started = true;
    thread_start(&self->thread, run, self);
}

bool two_way_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                 struct error *err)
{
    if (!check_request(spec, err))
        return false;
    struct direction ways[2] = {
        {*spec, {log_errors, .context = &ways[1], .claimed = start_way_back}},
        {*spec, {log_errors}, .ok = true},
    };
    char *state_dir = pair_back_dir(spec->state_dir);
    pair_turn(&ways[1].spec);
    ways[1].spec.state_dir = state_dir;

    /* Neither direction writes until both have passed their checks. */
    struct buf unwanted = {0};
    struct migrate_hooks rehearsal = {hooks->checked, hooks->plan ? hooks->plan : &unwanted};
    bool ok = true;
    *refused = false;
    for (size_t i = 0; ok && !*refused && i < COUNT_OF(ways); i++)
        ok = ((!i || share_added(&ways[0].spec, &ways[i].spec, err)) &&
              survey(&ways[i].spec, err) && migrate_run(&ways[i].spec, &rehearsal, refused, err)) ||
             blame(&ways[i].spec, err);
    buf_free(&unwanted);
    if (ok && !*refused && !hooks->plan) {
        run(&ways[0]);
        if (ways[1].is_started)
            pthread_join(ways[1].thread, NULL);
        *refused = ways[0].refused || ways[1].refused;
        ok = ways[0].ok && ways[1].ok;
        if (!ok)
            *err = ways[ways[0].ok].err;
    }
    for (size_t i = 0; i < COUNT_OF(ways); i++)
        patterns_free(&ways[i].spec.stage.selection.added);
    free(state_dir);
    return ok;
}
