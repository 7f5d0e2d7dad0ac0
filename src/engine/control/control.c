#include "engine/control/control.h"

#include "base/clock.h"
#include "base/log.h"
#include "base/thread.h"
#include "engine/control/message.h"
#include "engine/control/skips.h"
#include "engine/control/steer.h"
#include "engine/cutover/record.h"
#include "engine/lease/lease.h"
#include "engine/meter.h"
#include "engine/status.h"
#include "state/lock.h"
#include "state/socket.h"

#include <poll.h>
#include <sys/eventfd.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    QUIET_MS = 1500, /* A job that has not committed for this long looks for a cut-over. */
    SAVE_MS = 1000,
    ORDER_TIMEOUT_MS = 1000,
    HOLD_POLL_MS = 20,
    DYING_MS = 300, /* A process that has been killed keeps its lock for a moment. */
    FRESH_LAG_US = 2 * US_PER_SECOND, /* Even an idle job reports more often than this. */
};

struct control {
    struct spec *spec;
    int lock, listener, closing;
    const char *given_dir;
    char *dir; /* The spec's, which may be within the given one. */
    struct lease *lease;
    pthread_t thread;
    bool has_begun;
    bool holds;             /* The last attempt ended for a pause. */
    bool ended;             /* By the order that waits, */
    struct buf said;        /* which did this. */
    uint64_t sequence;      /* Of the last commit that was seen, */
    int64_t quiet_since_ms; /* and when. */

    pthread_mutex_t mutex; /* For all below. */
    struct card card;
    bool unsaved;
    int64_t lag_us, lag_at_us;
    int caller; /* Waits for the reply to `order`; or -1. */
    struct order order;
    char *order_text;
};

void (*control_on_open)(const char *state_dir);

/* The card only describes the job, which goes on without it. */
static void save(struct control *control, bool synced)
{
    struct error err;
    control->card.lag_us = -1;
    control->unsaved = false;
    if (!card_save(&control->card, control->spec->state_dir, synced, &err))
        log_warn_once("%s; dbweir status will not know how this job ends", err.message);
}

static int64_t lag_now_us(const struct control *control)
{
    int64_t silent_us = clock_wall_us() - control->lag_at_us;
    if (!control->lag_at_us || silent_us <= FRESH_LAG_US)
        return control->lag_us;
    return (control->lag_us > 0 ? control->lag_us : 0) + silent_us;
}

static void put_status(struct control *control, const char *detail, struct buf *said)
{
    control->card.lag_us = lag_now_us(control);
    card_put(said, &control->card);
    meter_put(control->spec->meter, detail, said);
}

static bool refuse_as_standby(const struct spec *spec, struct error *err)
{
    error_format(err, ERROR_CONFIG, "this process only stands by for job %s", spec->name);
    return error_hint(err, "give the order where the job runs");
}

static bool may_wait(const struct control *control, enum order_kind kind, struct error *err)
{
    const struct spec *spec = control->spec;
    if (control->card.stage == JOB_STANDBY)
        return refuse_as_standby(spec, err);
    if (kind == ORDER_SKIP)
        return error_set(err, ERROR_CONFIG,
                         "job %s is running, and has not stopped at a transaction", spec->name);
    if (order_copies(kind) && !spec->copies) {
        error_format(err, ERROR_CONFIG, "job %s is run by sync, which copies nothing", spec->name);
        return error_hint(err, "stop it, and run migrate with the same arguments and --recopy");
    }
    if (order_copies(kind) && control->card.stage == JOB_COPYING) {
        error_format(err, ERROR_BUSY, "job %s is in the middle of a copy", spec->name);
        return error_hint(err, "ask again once it follows the log");
    }
    return control->caller < 0 ||
           error_set(err, ERROR_BUSY, "job %s has yet to %s, as it was asked to", spec->name,
                     order_names[control->order.kind]);
}

static void answer(struct control *control, int caller)
{
    struct buf request = {0}, said = {0};
    struct error err;
    struct order order = {0};
    bool ok = socket_receive(caller, ORDER_TIMEOUT_MS, &request, &err), waits = false;
    char *text = buf_take(&request);
    ok = ok && message_read_order(text, &order, &err);
    pthread_mutex_lock(&control->mutex);
    if (ok && order.kind == ORDER_STATUS)
        put_status(control, order.tables, &said);
    else if (ok && order.kind <= ORDER_RESUME)
        ok = steer_set_paused(&control->card, control->spec->state_dir, order.kind == ORDER_PAUSE,
                              &err);
    else
        ok = waits = ok && may_wait(control, order.kind, &err);
    if (waits) {
        control->caller = caller;
        control->order = order;
        control->order_text = text;
    }
    pthread_mutex_unlock(&control->mutex);
    if (!waits) {
        /* Our own request to stop is not the caller's. */
        err.kind = ok || err.kind == ERROR_STOPPED ? ERROR_BUSY : err.kind;
        message_reply(caller, ok ? buf_text(&said) : NULL, &err);
        free(text);
    }
    buf_free(&said);
}

static void *serve(void *argument)
{
    struct control *control = argument;
    struct pollfd waits[] = {{control->closing, POLLIN}, {control->listener, POLLIN}};
    while (poll(waits, COUNT_OF(waits), SAVE_MS) <= 0 || !waits[0].revents) {
        int caller = waits[1].revents ? accept4(control->listener, NULL, NULL, SOCK_CLOEXEC) : -1;
        if (caller >= 0)
            answer(control, caller);
        else if (waits[1].revents) /* Out of descriptors, perhaps. */
            clock_sleep_ms(HOLD_POLL_MS);
        pthread_mutex_lock(&control->mutex);
        if (control->unsaved)
            save(control, false);
        meter_tick(control->spec->meter, lag_now_us(control));
        pthread_mutex_unlock(&control->mutex);
    }
    return NULL;
}

static void describe(struct card *card, const struct spec *spec)
{
    mem_replace(&card->name, spec->name);
    mem_replace(&card->source, spec->source.display);
    mem_replace(&card->target, spec->target.display);
    mem_replace(&card->invocation, spec->invocation);
    free(card->cwd);
    card->cwd = getcwd(NULL, 0);
}

static void set_error(struct card *card, const struct error *err)
{
    mem_replace(&card->error, err ? err->message : NULL);
    mem_replace(&card->hint, err && err->hint[0] ? err->hint : NULL);
}

/* Goes past the directories that other processes of this job have, and notes if one is paused. */
static int lock_dir(const struct spec *spec, char **dir, bool *is_paused, struct error *err)
{
    int64_t patient_until_ms = clock_steady_ms() + DYING_MS;
    for (;;) {
        int lock = lock_state_dir(*dir, err);
        if (lock >= 0 || err->kind != ERROR_CONFIG)
            return lock;
        if (clock_steady_ms() < patient_until_ms && clock_sleep_ms(HOLD_POLL_MS))
            continue;
        struct card card = {0};
        bool goes_on = spec->stands_by && card_load(&card, *dir, err) &&
                       (!card.name || !card.target ||
                        (strcmp(card.name, spec->name) == 0 &&
                         strcmp(card.target, spec->target.display) == 0));
        *is_paused |= card.paused;
        card_free(&card);
        if (!goes_on)
            return -1;
        char *next = lock_standby_dir(*dir);
        free(*dir);
        *dir = next;
    }
}

struct control *control_open(struct spec *spec, struct error *err)
{
    char *dir = mem_strdup(spec->state_dir);
    bool is_paused = false;
    int lock = lock_dir(spec, &dir, &is_paused, err);
    if (lock < 0) {
        free(dir);
        return NULL;
    }
    struct control *control = mem_alloc(1, sizeof *control);
    *control = (struct control){spec,
                                lock,
                                .given_dir = spec->state_dir,
                                dir,
                                spec->runs_back ? NULL : lease_new(spec),
                                .lag_us = -1,
                                .caller = -1};
    spec->state_dir = dir;
    pthread_mutex_init(&control->mutex, NULL);
    struct card *card = &control->card;
    struct error problem;
    if (!card_load(card, spec->state_dir, &problem))
        log_warn("%s", problem.message);
    /* Arguments that the target has accepted stay until it accepts these. */
    if (!card->name || !card->invocation || strcmp(card->name, spec->name) != 0) {
        card_free(card);
        describe(card, spec);
    }
    card->paused |= is_paused;
    card->stage = JOB_STARTING;
    card->pid = getpid();
    set_error(card, NULL);
    mem_replace(&card->refused_pos, NULL);
    control->listener = socket_listen(spec->state_dir, &problem);
    if (control->listener < 0)
        log_warn("%s; dbweir job cannot reach this job while it runs", problem.message);
    save(control, false);
    control->closing = eventfd(0, EFD_CLOEXEC);
    if (control->closing < 0)
        abort();
    spec->meter = meter_new();
    thread_start(&control->thread, serve, control);
    if (control_on_open)
        control_on_open(spec->state_dir);
    return control;
}

void control_close(struct control *control, const struct error *failure)
{
    if (!control)
        return;
    struct spec *spec = control->spec;
    lease_free(control->lease);
    eventfd_write(control->closing, 1);
    pthread_join(control->thread, NULL);
    meter_free(spec->meter);
    spec->meter = NULL;
    close(control->closing);
    socket_remove(spec->state_dir);
    if (control->listener >= 0)
        close(control->listener);
    struct card *card = &control->card;
    struct error err;
    bool cleared =
        control->ended && steer_clear(spec, card, control->order.kind, &control->said, &err);
    if (!control->ended && !control->has_begun && !card->pos &&
        strcmp(control->dir, control->given_dir) != 0) { /* It never got to run the job. */
        card_remove(control->dir, &err);
        lock_remove(control->dir);
        rmdir(control->dir);
    } else if (!control->ended) {
        bool stopped = failure ? failure->kind == ERROR_STOPPED : stop_requested() != 0;
        card->stage = stopped ? JOB_STOPPED : failure ? JOB_FAILED : JOB_FINISHED;
        set_error(card, stopped ? NULL : failure);
        save(control, true);
    }
    close(control->lock); /* Before the reply, after which the caller may start the job again. */
    if (control->ended)
        message_reply(control->caller, cleared ? buf_text(&control->said) : NULL, &err);
    else if (control->caller >= 0)
        close(control->caller);
    pthread_mutex_destroy(&control->mutex);
    card_free(card);
    buf_free(&control->said);
    free(control->order_text);
    spec->state_dir = control->given_dir;
    free(control->dir);
    free(control);
}

struct lease *control_lease(const struct control *control)
{
    return control ? control->lease : NULL;
}

static void set_stage(struct control *control, enum job_stage stage, const struct error *err)
{
    if (!control)
        return;
    pthread_mutex_lock(&control->mutex);
    meter_turn(control->spec->meter, METER_NOTHING);
    meter_add(control->spec->meter, METER_RETRIES, stage == JOB_RETRYING);
    control->card.stage = stage;
    set_error(&control->card, err);
    mem_replace(&control->card.refused_pos, NULL);
    control->unsaved = true;
    pthread_mutex_unlock(&control->mutex);
}

void control_set_stage(struct job *job, enum job_stage stage)
{
    struct control *control = job->control;
    set_stage(control, stage, NULL);
    if (!control || stage != JOB_STREAMING || !job->source)
        return;
    /* One that is stuck at its first transaction falls behind too. */
    pthread_mutex_lock(&control->mutex);
    if (!control->lag_at_us)
        control->lag_at_us = clock_wall_us();
    pthread_mutex_unlock(&control->mutex);
}

void control_note_retry(struct control *control, const struct error *err)
{
    if (error_is_passing(err))
        set_stage(control, JOB_RETRYING, err);
}

void control_note_progress(struct job *job, int64_t lag_us)
{
    struct control *control = job->control;
    if (!control)
        return;
    struct buf pos = {0};
    if (job->progress.checkpoint)
        job->from->capture->put_pos(&pos, job->progress.checkpoint);
    pthread_mutex_lock(&control->mutex);
    control->unsaved |= strcmp(control->card.pos ? control->card.pos : "", buf_text(&pos)) != 0;
    mem_replace(&control->card.pos, pos.len ? buf_text(&pos) : NULL);
    if (lag_us >= 0) {
        control->lag_us = lag_us;
        control->lag_at_us = clock_wall_us();
    }
    pthread_mutex_unlock(&control->mutex);
    buf_free(&pos);
}

void control_note_refusal(struct job *job, const struct error *err)
{
    struct control *control = job->control;
    const char *end = strstr(err->message, ": ");
    if (!control || !end || !job->progress.checkpoint ||
        (err->kind != ERROR_DRIFT && err->kind != ERROR_UNSUPPORTED && err->kind != ERROR_CONFIG))
        return;
    char *pos = mem_strndup(err->message, (size_t)(end - err->message));
    char *place = job->from->capture->read_place(pos, job->progress.checkpoint, &(struct error){0});
    pthread_mutex_lock(&control->mutex);
    mem_replace(&control->card.refused_pos, place ? pos : NULL);
    mem_replace(&control->card.refused_on, skips_server(job));
    pthread_mutex_unlock(&control->mutex);
    free(place);
    free(pos);
}

bool control_begin(struct job *job, struct error *err)
{
    struct control *control = job->control;
    if (!control)
        return true;
    control->has_begun = true;
    control_set_stage(job, JOB_STARTING);
    for (size_t i = 0; i < job->progress.tables.count; i++) {
        const struct job_table *table = job->progress.tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED)
            meter_plan_table(job->spec->meter, table->source.db, table->source.name, 0, true);
    }
    control_note_progress(job, -1);
    pthread_mutex_lock(&control->mutex);
    describe(&control->card, job->spec);
    save(control, false);
    pthread_mutex_unlock(&control->mutex);
    return (!job->to || skips_load(job, err)) &&
           (!job->progress.must_copy || control_check(job, err));
}

static bool watch_for_cutover(struct job *job, struct error *err)
{
    struct control *control = job->control;
    const struct progress *progress = &job->progress;
    bool is_quiet = control->sequence == progress->sequence && control->quiet_since_ms &&
                    !progress->in_transaction && !job->writer.count;
    if (is_quiet && clock_steady_ms() - control->quiet_since_ms < QUIET_MS)
        return true;
    control->sequence = progress->sequence;
    control->quiet_since_ms = clock_steady_ms();
    return !is_quiet || switch_watch(job, err);
}

bool control_check(struct job *job, struct error *err)
{
    struct control *control = job->control;
    if (!control)
        return true;
    if (lease_is_lost(control->lease)) { /* The next attempt learns to whom. */
        job->restarts = true;
        return error_set(err, ERROR_RETRY, "the job has lost its lease");
    }
    pthread_mutex_lock(&control->mutex);
    bool ordered = control->caller >= 0, recopies = ordered && order_copies(control->order.kind);
    /* A copy would lose its snapshot, and a job with no checkpoint its start. */
    control->holds =
        control->card.paused && control->card.stage != JOB_COPYING && job->progress.checkpoint;
    bool streams = control->card.stage == JOB_STREAMING;
    pthread_mutex_unlock(&control->mutex);
    if (!ordered && !control->holds)
        return !streams || !job->to || watch_for_cutover(job, err);
    job->restarts = true;
    retry_note_success(job->retry);
    /* Only a stop has the target made ready for use, which a new copy would undo at once. */
    return error_set(err, recopies ? ERROR_RETRY : ERROR_STOPPED, "interrupted by dbweir job");
}

static void take_order(struct control *control, uint64_t epoch)
{
    pthread_mutex_lock(&control->mutex);
    int caller = control->caller;
    struct card card = {.stage = control->card.stage};
    pthread_mutex_unlock(&control->mutex);
    if (caller < 0)
        return;
    struct error err = {0};
    struct order order = control->order;
    control->said.len = 0;
    bool ok = !socket_is_abandoned(caller) &&
              (card.stage != JOB_STANDBY || refuse_as_standby(control->spec, &err)) &&
              order_carry_out(control->spec, epoch, &card, order, &control->said, &err);
    if (ok)
        log_info("carried out dbweir job %s%s%s", order_names[order.kind], *order.tables ? " " : "",
                 order.tables);
    control->ended = ok && order_ends_job(order.kind);
    if (control->ended)
        return;
    pthread_mutex_lock(&control->mutex);
    mem_replace(&control->order_text, NULL);
    control->caller = -1;
    pthread_mutex_unlock(&control->mutex);
    message_reply(caller, ok ? buf_text(&control->said) : NULL, &err);
}

/* In one step, so that a job that is seen to be paused writes nothing before it looks again. */
static bool stays_paused(struct control *control)
{
    pthread_mutex_lock(&control->mutex);
    struct card *card = &control->card;
    bool stays = control->holds && card->paused, was = card->stage == JOB_PAUSED;
    if (stays != was) {
        card->stage = stays ? JOB_PAUSED : JOB_STARTING;
        control->unsaved = true;
        if (stays)
            log_info("paused at %s; dbweir job resume carries on", card->pos);
        else
            log_info("resumed");
    }
    pthread_mutex_unlock(&control->mutex);
    return stays;
}

bool control_attend(struct control *control, uint64_t epoch, struct error *err)
{
    if (!control)
        return true;
    for (take_order(control, epoch); !control->ended; take_order(control, epoch)) {
        if (lease_is_lost(control->lease) || !stays_paused(control)) {
            control->holds = false;
            return true;
        }
        if (status_get().stage != STATUS_IDLE)
            status_begin(STATUS_IDLE, 0, 0);
        if (!clock_sleep_ms(HOLD_POLL_MS))
            return stop_check(err);
    }
    const struct spec *spec = control->spec;
    return error_set(err, spec->streams && spec_is_endless(spec) ? ERROR_STOPPED : ERROR_CONFIG,
                     "dbweir job %s ended this run before it had finished",
                     order_names[control->order.kind]);
}
