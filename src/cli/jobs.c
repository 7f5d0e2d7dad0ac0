#include "cli/jobs.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/control/steer.h"
#include "engine/loop/pair.h"
#include "file/stream.h"
#include "job/invocation.h"
#include "job/request.h"
#include "job/url.h"
#include "model/datetime.h"
#include "state/lock.h"
#include "web/member.h"

#include <dirent.h>
#include <errno.h>
#include <inttypes.h>
#include <unistd.h>

enum {
    WATCH_MS = 1000
};

struct found {
    char *dir; /* Absolute. */
    struct card card;
    bool running;
    bool is_further; /* It lies within the one before it, for another process of the same job. */
};

struct listing {
    struct found *items;
    size_t count;
};

static void listing_free(struct listing *listing)
{
    for (size_t i = 0; i < listing->count; i++) {
        free(listing->items[i].dir);
        card_free(&listing->items[i].card);
    }
    free(listing->items);
}

static bool consider_one(struct listing *listing, const char *dir, const char *name,
                         bool is_further, struct error *err)
{
    struct found found = {realpath(dir, NULL), .is_further = is_further};
    bool ok = !found.dir || card_load(&found.card, dir, err);
    bool wanted = ok && found.card.name && (!name || strcmp(name, found.card.name) == 0);
    ok = ok && (!wanted || steer_look(dir, &found.card, &found.running, err));
    if (ok && wanted && found.card.name) {
        *ARRAY_PUSH(listing->items, listing->count) = found;
    } else {
        free(found.dir);
        card_free(&found.card);
    }
    return ok;
}

static bool consider(struct listing *listing, const char *first, const char *name,
                     struct error *err)
{
    size_t before = listing->count;
    char *dir = mem_strdup(first);
    bool ok = true;
    while (ok && access(dir, F_OK) == 0) {
        ok = consider_one(listing, dir, name, listing->count > before, err);
        char *next = lock_standby_dir(dir);
        free(dir);
        dir = next;
    }
    free(dir);
    return ok;
}

static bool search_root(struct listing *listing, const char *root, const char *name,
                        struct error *err)
{
    struct dirent **entries = NULL;
    int count = scandir(root, &entries, NULL, alphasort);
    bool ok = count >= 0 || errno == ENOENT || error_errno(err, errno, "read %s", root);
    for (int i = 0; i < count; i++) {
        char *dir = mem_printf("%s/%s", root, entries[i]->d_name);
        if (ok && entries[i]->d_name[0] != '.' && !consider(listing, dir, name, err) &&
            (ok = err->kind != ERROR_STOPPED))
            log_warn("%s", err->message);
        free(dir);
        free(entries[i]);
    }
    free(entries);
    return ok;
}

/* Every job, or those of one name: jobs into different targets may share it. */
static bool find_jobs(struct listing *listing, const struct settings *settings, const char *name,
                      struct error *err)
{
    if (name && url_is_url(name)) { /* Not to be echoed, since it may hold a password. */
        error_format(err, ERROR_USAGE, "a job is known by its name, and not by a URL");
        return error_hint(err, "dbweir status lists the jobs");
    }
    const char *dir = settings_text(settings, OPTION_STATE);
    char *root = request_state_root();
    bool ok = dir ? consider(listing, dir, name, err) : search_root(listing, root, name, err);
    if (ok && !listing->count && (name || dir)) {
        error_format(err, ERROR_USAGE, "there is no job%s%s in %s", name ? " named " : "",
                     name ? name : "", dir ? dir : root);
        ok = error_hint(err, "dbweir status lists the jobs; one that was run with --state DIR "
                             "needs that here too");
    }
    free(root);
    return ok;
}

static void put_json(struct buf *out, const struct found *job, const char *time)
{
    const struct card *card = &job->card;
    member_text(out, "{", "name", card->name);
    member_text(out, ",", "stage", card_stage_name(card->stage));
    member_seconds(out, "lag_seconds", card->lag_us);
    member_text(out, ",", "pos", card->pos);
    member_text(out, ",", "error", card->error);
    member_text(out, ",", "hint", card->hint);
    member_flag(out, "running", job->running);
    member_flag(out, "paused", card->paused);
    if (job->running)
        buf_printf(out, ",\"pid\":%" PRId64, card->pid);
    else
        buf_str(out, ",\"pid\":null");
    member_text(out, ",", "as_of", time);
    member_text(out, ",", "source", card->source);
    member_text(out, ",", "target", card->target);
    member_text(out, ",", "state", job->dir);
    buf_char(out, '}');
}

static void put_line(struct buf *out, const char *name, const char *text)
{
    if (!text)
        return;
    buf_printf(out, "  %-8s", name);
    log_put_printable(out, text, strlen(text));
    buf_char(out, '\n');
}

static void put_text(struct buf *out, const struct found *job, const char *time)
{
    const struct card *card = &job->card;
    log_put_printable(out, card->name, strlen(card->name));
    buf_printf(out, ": %s", card_stage_name(card->stage));
    if (card->lag_us >= 0)
        buf_printf(out, ", %.1f s behind", (double)card->lag_us / 1e6);
    if (card->paused && card->stage != JOB_PAUSED)
        buf_str(out, ", and set to pause");
    if (job->running)
        buf_printf(out, " (process %" PRId64 ")\n", card->pid);
    else
        buf_printf(out, " (as of %s)\n", time);
    put_line(out, "source", card->source);
    put_line(out, "target", card->target);
    put_line(out, "done", card->activity);
    put_line(out, "pos", card->pos);
    put_line(out, "error", card->error);
    put_line(out, "hint", card->hint);
    if (card->refused_pos && !job->running)
        put_line(out, "or", "dbweir job skip passes over that transaction, and loses its changes");
    put_line(out, "state", job->dir);
}

bool jobs_show(const struct settings *settings, bool json, struct buf *out, struct error *err)
{
    const struct texts *words = &settings->arguments;
    if (words->count > 1)
        return error_set(err, ERROR_USAGE, "status takes at most one NAME");
    struct listing listing = {0};
    bool ok = find_jobs(&listing, settings, words->count ? words->items[0] : NULL, err);
    buf_str(out, json ? "{\"jobs\":[" : listing.count ? "" : "no jobs\n");
    for (size_t i = 0; i < listing.count; i++) {
        char time[64];
        *datetime_put_rfc3339(time, listing.items[i].card.saved_us, 0) = '\0';
        buf_str(out, !i ? "" : json ? "," : "\n");
        (json ? put_json : put_text)(out, &listing.items[i], time);
    }
    buf_str(out, json ? "]}\n" : "");
    listing_free(&listing);
    return ok;
}

static void put_row(struct buf *out, const struct found *job, int width)
{
    const struct card *card = &job->card;
    size_t start = out->len;
    log_put_printable(out, card->name, strlen(card->name));
    int gap = width - (int)(out->len - start);
    buf_printf(out, "%*s  %-10s", gap > 0 ? gap : 0, "", card_stage_name(card->stage));
    if (card->lag_us >= 0)
        buf_printf(out, "%9.1f s  ", (double)card->lag_us / 1e6);
    else
        buf_printf(out, "%11s  ", "-");
    const char *note = card->error ? card->error : card->activity ? card->activity : "";
    log_put_printable(out, note, strlen(note));
    buf_char(out, '\n');
}

static bool put_table(const struct settings *settings, struct buf *out, struct error *err)
{
    struct listing listing = {0};
    const struct texts *words = &settings->arguments;
    bool ok = find_jobs(&listing, settings, words->count ? words->items[0] : NULL, err);
    size_t width = strlen("JOB");
    for (size_t i = 0; i < listing.count; i++)
        width = size_max(width, strlen(listing.items[i].card.name));
    buf_printf(out, "%-*s  %-10s%11s  PROGRESS\n", (int)width, "JOB", "STAGE", "LAG");
    for (size_t i = 0; i < listing.count; i++)
        put_row(out, &listing.items[i], (int)width);
    listing_free(&listing);
    return ok;
}

bool jobs_watch(const struct settings *settings, bool json, bool redraws, struct error *err)
{
    struct buf out = {0};
    bool ok = settings->arguments.count <= 1 ||
              error_set(err, ERROR_USAGE, "status takes at most one NAME");
    redraws &= !json;
    for (; ok; ok = ok && (clock_sleep_ms(WATCH_MS) || stop_check(err))) {
        out.len = 0;
        buf_str(&out, redraws ? "\033[H\033[J" : "");
        ok = json ? jobs_show(settings, true, &out, err) : put_table(settings, &out, err);
        buf_str(&out, redraws || json ? "" : "\n");
        ok = ok && stream_to_stdout.write(NULL, out.data, out.len, err);
    }
    buf_free(&out);
    return err->kind == ERROR_STOPPED && stop_requested();
}

/* A job that is not running, as its own command line had it. */
struct recalled {
    struct settings settings;
    struct spec spec;
};

static struct spec *recall(void *context, const struct card *card, struct error *err)
{
    struct recalled *job = context;
    /* If that is gone, a path that needed it says so itself. */
    if (card->cwd && chdir(card->cwd) != 0)
        log_warn("the job was started in %s, which cannot be entered", card->cwd);
    if (!invocation_read(&job->settings, card->invocation, err) ||
        !request_build(&job->spec, &job->settings, err)) {
        error_prefix(err, "the arguments of job %s", card->name);
        return NULL;
    }
    if (!job->spec.target.driver) {
        error_format(err, ERROR_CORRUPT, "the arguments of job %s have no target", card->name);
        return NULL;
    }
    if (job->spec.pair && strcmp(card->name, job->spec.pair->names[1]) == 0)
        pair_turn(&job->spec);
    job->spec.name = card->name;
    return &job->spec;
}

static bool steer(const struct settings *settings, const char *dir, struct order order,
                  struct buf *out, struct error *err)
{
    struct recalled job = {0};
    struct buf said = {0};
    const char *file = settings_text(settings, OPTION_TARGET_PASSWORD_FILE);
    char *password_file = file ? realpath(file, NULL) : NULL;
    job.settings.values[OPTION_PLUGIN_SECRET] = settings->values[OPTION_PLUGIN_SECRET];
    bool ok = settings_add(&job.settings, OPTION_STATE, dir, err) &&
              (!file || settings_add(&job.settings, OPTION_TARGET_PASSWORD_FILE,
                                     password_file ? password_file : file, err)) &&
              steer_job(dir, order, recall, &job, &said, err);
    for (const char *line = buf_text(&said); *line; line += *line == '\n') {
        size_t len = strcspn(line, "\n");
        log_put_printable(out, line, len);
        buf_char(out, '\n');
        line += len;
    }
    buf_free(&said);
    free(password_file);
    request_free(&job.spec);
    arena_free(&job.settings.arena);
    return ok;
}

static bool read_order(const struct texts *words, struct order *order, struct buf *tables,
                       struct error *err)
{
    while (words->count >= 2 && order->kind < ORDER_STATUS &&
           strcmp(words->items[0], order_names[order->kind]) != 0)
        order->kind++;
    if (words->count < 2 || order->kind == ORDER_STATUS) {
        error_format(
            err, ERROR_USAGE,
            "job needs pause, resume, recopy, add, skip, reset or remove, and then a NAME");
        return error_hint(err, "dbweir job --help has examples");
    }
    for (size_t i = 2; i < words->count; i++)
        buf_printf(tables, "%s%s", i > 2 ? "," : "", words->items[i]);
    order->tables = buf_text(tables);
    if (!order_copies(order->kind))
        return words->count == 2 ||
               error_set(err, ERROR_USAGE, "job %s takes only a NAME", order_names[order->kind]);
    if (!tables->len) {
        error_format(err, ERROR_USAGE, "job %s needs the tables after the NAME",
                     order_names[order->kind]);
        return error_hint(err, "write them as orders,item_*, or '*' for all");
    }
    struct patterns patterns = {0};
    bool ok = patterns_parse(&patterns, order->tables, NULL, err);
    patterns_free(&patterns);
    return ok;
}

/* The process that is at work; if none is, the one that was last heard of. */
static const struct found *choose_owner(const struct listing *listing)
{
    const struct found *best = listing->items;
    for (const struct found *job = best + 1; job < listing->items + listing->count; job++) {
        bool works = job->running && job->card.stage != JOB_STANDBY;
        bool best_works = best->running && best->card.stage != JOB_STANDBY;
        /* A frozen process does not answer, so its card is old. */
        if (works != best_works ? works : job->card.saved_us > best->card.saved_us)
            best = job;
    }
    return best;
}

/* The listing is of one job's directories. A standby must know of a pause, to keep to it. */
static bool steer_processes(const struct settings *settings, const struct listing *listing,
                            struct order order, struct buf *out, struct error *err)
{
    const struct found *owner = choose_owner(listing);
    for (size_t i = 0; order_ends_job(order.kind) && i < listing->count; i++) {
        const struct found *job = &listing->items[i];
        if (job == owner || !job->running)
            continue;
        error_format(err, ERROR_CONFIG, "job %s has a second process, %" PRId64, job->card.name,
                     job->card.pid);
        return error_hint(err, "stop that one first");
    }
    bool ok = steer(settings, owner->dir, order, out, err);
    bool is_for_all = order.kind <= ORDER_RESUME || order.kind == ORDER_REMOVE;
    struct buf unwanted = {0};
    for (size_t i = listing->count; ok && is_for_all && i--;) {
        const struct found *job = &listing->items[i];
        if (job == owner && order.kind == ORDER_REMOVE)
            rmdir(owner->dir); /* It held the others. */
        else if (job != owner && (!job->running || job->card.stage == JOB_STANDBY))
            ok =
                steer(settings, job->dir, order, &unwanted, err) || error_wrap(err, "%s", job->dir);
    }
    buf_free(&unwanted);
    return ok;
}

bool jobs_steer(const struct settings *settings, struct buf *out, struct error *err)
{
    struct order order = {0};
    struct buf tables = {0};
    struct listing listing = {0};
    bool ok = read_order(&settings->arguments, &order, &tables, err) &&
              find_jobs(&listing, settings, settings->arguments.items[1], err);
    size_t count = 0;
    for (size_t i = 0; i < listing.count; i++)
        count += !listing.items[i].is_further;
    if (ok && count > 1) {
        error_format(err, ERROR_USAGE, "%zu jobs are named %s", count, listing.items->card.name);
        ok = error_hint(err, "choose one with --state DIR, which dbweir status shows for each");
    }
    ok = ok && listing.count && steer_processes(settings, &listing, order, out, err);
    listing_free(&listing);
    buf_free(&tables);
    return ok;
}
