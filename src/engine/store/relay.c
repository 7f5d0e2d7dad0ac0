#include "engine/store/relay.h"

#include "base/log.h"
#include "engine/meter.h"
#include "engine/store/label.h"
#include "engine/store/recorder.h"
#include "engine/store/source.h"
#include "engine/suggest.h"
#include "store/consumer.h"

#include <errno.h>
#include <unistd.h>

enum {
    SYNC_PAUSE_MS = 1000 /* Nothing waits for these syncs, and the source keeps its log longer. */
};

static const char consumer[] = "target";

struct relay {
    const struct spec *spec;
    char *dir;
    struct recorder *recorder;
    bool captures, spoiled;

    /* The reader's, while there is one. */
    struct capture_request request;
    void *source;
    enum error_kind drained; /* Why there is no more, once it has had all there is. */

    /* The recorder's, while it runs. */
    bool adopts, registered;
    struct suggestions suggestions;
    bool suggestions_hold; /* No statement has been stored since the target's checkpoint. */
    bool suggests;         /* On this connection. */
};

/* A store holds rows as they were before the stage. */
bool relay_is_wanted(const struct spec *spec)
{
    return !spec->no_store && !rules_conceal(&spec->stage.rules) && !spec->source.path_count &&
           spec->source.driver->capture->outlook;
}

char *relay_dir(const struct spec *spec)
{
    return mem_printf("%s/store", spec->state_dir);
}

/* A damaged store serves nothing, but one in a newer format is not ours to drop. */
static bool reach(const struct spec *spec, const struct store_end *written, const char *checkpoint,
                  char **end, struct error *err)
{
    store_contains *contains = spec->source.driver->capture->contains;
    char *dir = spec->shared_store ? mem_strdup(spec->shared_store) : relay_dir(spec);
    struct store_survey survey;
    bool sound = store_survey(dir, written, &survey, err);
    struct store_label wanted = label_of(spec, &survey.arena);
    bool serves = sound && checkpoint && survey.last &&
                  (spec->shared_store || label_serves(&survey.label, &wanted)) &&
                  contains(checkpoint, survey.first) && contains(survey.last, checkpoint);
    *end = serves ? mem_strdup(survey.last) : NULL;
    if (!sound && err->kind == ERROR_CORRUPT)
        log_warn_once("%s; the job's store will be filled again from the source", err->message);
    arena_free(&survey.arena);
    free(dir);
    return sound || err->kind == ERROR_CORRUPT || err->kind == ERROR_PURGED;
}

bool relay_reach(const struct spec *spec, const char *checkpoint, char **end, struct error *err)
{
    *end = NULL;
    return (!relay_is_wanted(spec) && !spec->shared_store) ||
           reach(spec, NULL, checkpoint, end, err);
}

struct relay *relay_new(const struct spec *spec)
{
    if (!relay_is_wanted(spec))
        return NULL;
    struct relay *relay = mem_alloc(1, sizeof *relay);
    *relay = (struct relay){spec, relay_dir(spec)};
    return relay;
}

static void stop(struct relay *relay)
{
    struct error err;
    if (!recorder_close(relay->recorder, &err) && !relay->spoiled)
        log_warn("%s", err.message);
    relay->recorder = NULL;
    relay->captures = false;
    catalog_free(&relay->suggestions.tables);
}

void relay_halt(struct relay *relay)
{
    if (relay)
        stop(relay);
}

void relay_free(struct relay *relay)
{
    if (!relay)
        return;
    stop(relay);
    free(relay->dir);
    free(relay);
}

static void prepare(void *context, struct capture_request *request)
{
    struct relay *relay = context;
    request->until = NULL;
    relay->suggests = relay->adopts && relay->suggestions_hold;
    if (relay->suggests)
        suggestions_offer(&relay->suggestions, request);
}

static bool lacks_a_definition(const struct batch *batch)
{
    for (size_t i = 0; i < batch->table_count; i++) {
        if (batch->tables[i]->guessed)
            return true;
    }
    for (size_t i = 0; i < batch->statement_count; i++) {
        if (batch->statements[i]->kind == STATEMENT_UNKNOWN)
            return true;
    }
    return false;
}

static bool admit(void *context, const struct batch *batch, struct error *err)
{
    struct relay *relay = context;
    if (!relay->registered && !consumer_save(relay->dir, consumer, batch->checkpoint, false, err))
        return false;
    relay->registered = true;
    relay->suggestions_hold &= !batch->statement_count;
    /* The target can speak for a table only at its own place, so let it get here first. */
    if (relay->adopts && !relay->suggests && lacks_a_definition(batch))
        return error_set(err, ERROR_RETRY, "a table's definition must be taken from the target");
    return true;
}

static bool seed(struct relay *relay, const char *checkpoint, const struct catalog *catalog,
                 struct error *err)
{
    struct batch *start = batch_new();
    start->checkpoint = checkpoint;
    batch_add_catalog(start, catalog);
    bool ok = store_append(recorder_writer(relay->recorder), start, err);
    batch_unref(start);
    return ok;
}

/* `end` is where the store ends if it is kept, and NULL if it is begun again. */
static bool start(struct job *job, const char *checkpoint, const struct catalog *catalog,
                  const char *end, struct error *err)
{
    struct relay *relay = job->relay;
    const struct spec *spec = relay->spec;
    struct recorder_plan plan = {
        .spec = spec,
        .dir = relay->dir,
        .identity = job->from->describe->profile(job->source)->identity,
        .afresh = !end,
        .keep_s = spec->store_keep_s < 0 ? 0 : spec->store_keep_s,
        .sync_pause_ms = SYNC_PAUSE_MS,
        .hooks = {prepare, admit, relay},
    };
    relay->recorder = recorder_open(&plan, err);
    if (!relay->recorder && end && err->kind == ERROR_CORRUPT) {
        log_warn("%s; the job's store will be filled again from the source", err->message);
        return start(job, checkpoint, catalog, NULL, err);
    }
    relay->spoiled = false;
    relay->registered = checkpoint != NULL;
    relay->adopts = job->progress.adopts;
    relay->suggestions_hold = !end || job->from->capture->contains(checkpoint, end);
    if (relay->adopts)
        suggestions_take(&relay->suggestions, job);
    if (relay->recorder &&
        (!checkpoint || (consumer_save(relay->dir, consumer, checkpoint, false, err) &&
                         (end || seed(relay, checkpoint, catalog, err)))))
        return true;
    stop(relay);
    return false;
}

static void set_going(struct relay *relay)
{
    relay->captures = true;
    recorder_start(relay->recorder);
}

/* Leaves capture running only if the store serves. */
static bool find_end(struct relay *relay, const char *checkpoint, char **end, struct error *err)
{
    if (relay->spoiled || !relay_is_capturing(relay))
        stop(relay);
    struct store_end written = {0};
    if (relay->recorder)
        written = store_written(recorder_writer(relay->recorder));
    bool ok = reach(relay->spec, relay->recorder ? &written : NULL,
                    relay->spoiled ? NULL : checkpoint, end, err);
    if (!*end)
        stop(relay);
    return ok;
}

static bool capture(struct job *job, const char *checkpoint, const struct catalog *catalog,
                    bool afresh, struct error *err)
{
    struct relay *relay = job->relay;
    char *end = NULL;
    bool ok = find_end(relay, afresh ? NULL : checkpoint, &end, err);
    if (ok && !relay->recorder && (ok = start(job, checkpoint, catalog, end, err)))
        set_going(relay);
    free(end);
    return ok;
}

bool relay_capture(struct job *job, struct error *err)
{
    return !job->relay ||
           capture(job, job->progress.checkpoint, &job->progress.catalog, false, err);
}

/* An earlier job of this name may have read another source, whose places can look like ours. */
static bool drop_leftovers(struct job *job, struct error *err)
{
    char *end;
    bool ok = access(job->relay->dir, F_OK) != 0 ||
              (find_end(job->relay, NULL, &end, err) && start(job, NULL, NULL, NULL, err));
    stop(job->relay);
    return ok;
}

bool relay_capture_snapshot(struct job *job, const char *snapshot, struct error *err)
{
    if (!job->relay)
        return true;
    if (!job->spec->streams)
        return job->progress.checkpoint || drop_leftovers(job, err);
    if (!capture(job, snapshot, &job->inventory.catalog, job->recopies || !job->progress.checkpoint,
                 err) ||
        !recorder_await_source(job->relay->recorder, err))
        return false;
    recorder_set_unattended(job->relay->recorder, true);
    return true;
}

bool relay_reuse(struct job *job, bool captures, bool *serves, struct error *err)
{
    struct relay *relay = job->relay;
    const struct progress *progress = &job->progress;
    char *end = NULL;
    if (relay)
        relay->drained = ERROR_NONE;
    bool ok = !relay || find_end(relay, progress->checkpoint, &end, err);
    *serves = end != NULL;
    if (ok && end && !relay->recorder &&
        (ok = start(job, progress->checkpoint, &progress->catalog, end, err)) && captures)
        set_going(relay);
    free(end);
    return ok;
}

/* A store that has been damaged or deleted costs only a new attempt. */
static bool lose_store(struct relay *relay, struct error *err)
{
    relay->spoiled = err->kind == ERROR_CORRUPT || err->kind == ERROR_PURGED || err->code == ENOENT;
    if (!relay->spoiled)
        return err->kind == ERROR_SYSTEM &&
               error_hint(err, "give --state a sound disk, or run with --no-store");
    return error_set(err, ERROR_RETRY, "%s; the job's store will be filled again from the source",
                     err->message);
}

static bool await_more(void *context, struct store_end *end, int timeout_ms, struct error *err)
{
    struct relay *relay = context;
    struct store_end known = *end;
    meter_note_drained(relay->spec->meter, true);
    enum recorder_state state =
        recorder_wait(relay->recorder, end, relay->captures ? timeout_ms : 0, err);
    meter_note_drained(relay->spec->meter, false);
    if (state == RECORDER_STORE_FAILED)
        return false;
    if (!relay->captures && memcmp(end, &known, sizeof known) == 0)
        error_format(err, ERROR_RETRY, "the job's store has no more");
    else if (state == RECORDER_RUNNING)
        return true;
    relay->drained = err->kind;
    return false;
}

void *relay_open(struct relay *relay, const struct capture_request *request, struct error *err)
{
    relay->request = *request;
    relay->request.consumer = consumer;
    if (!request->checkpoint) /* The store has just been begun at --from. */
        relay->request.from = NULL;
    relay->drained = ERROR_NONE;
    recorder_set_unattended(relay->recorder, false);
    relay->source = store_source_open(relay->dir, relay->spec->source.driver->capture,
                                      &relay->request, (struct store_tide){await_more, relay}, err);
    if (!relay->source && !relay->drained)
        lose_store(relay, err);
    return relay->source ? relay : NULL;
}

static bool relay_read(void *handle, struct batch *out, struct error *err)
{
    struct relay *relay = handle;
    return store_source_read(relay->source, out, err) ||
           (!relay->drained && lose_store(relay, err));
}

static void relay_confirm(void *handle, const char *checkpoint)
{
    store_source_confirm(((struct relay *)handle)->source, checkpoint);
}

static void relay_close(void *handle)
{
    struct relay *relay = handle;
    store_source_close(relay->source);
    recorder_set_unattended(relay->recorder, true);
}

const struct capture_ops relay_ops = {
    .read = relay_read,
    .confirm = relay_confirm,
    .close = relay_close,
};

enum error_kind relay_failure(const struct relay *relay)
{
    return relay ? relay->drained : ERROR_NONE;
}

bool relay_is_capturing(struct relay *relay)
{
    return relay && relay->captures && !recorder_join(relay->recorder, 0, &(struct error){0});
}
