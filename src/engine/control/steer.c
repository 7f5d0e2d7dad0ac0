#include "engine/control/steer.h"

#include "base/clock.h"
#include "engine/control/message.h"
#include "engine/store/relay.h"
#include "state/lock.h"
#include "state/socket.h"
#include "store/consumer.h"

#include <errno.h>
#include <unistd.h>

enum {
    POLL_MS = 20
};

bool steer_look(const char *dir, struct card *card, bool *running, struct error *err)
{
    struct buf said = {0};
    *running = message_ask(dir, (struct order){ORDER_STATUS}, &said, err);
    char *text = buf_take(&said);
    card_parse(card, text);
    free(text);
    if (*running)
        return true;
    /* In this order, since an owner saves its last word before it lets go. */
    *running = lock_is_held(dir);
    if (!stop_check(err) || !card_load(card, dir, err))
        return false;
    *running &= card->stage < JOB_STOPPED;
    if (!*running && card->stage < JOB_STOPPED)
        card->stage = JOB_KILLED;
    card->lag_us = -1;
    return true;
}

bool steer_set_paused(struct card *card, const char *dir, bool paused, struct error *err)
{
    bool was = card->paused;
    card->paused = paused;
    if (card_save(card, dir, true, err))
        return true;
    card->paused = was;
    return false;
}

static void release_source_store(const struct spec *spec, struct buf *said)
{
    char *checkpoint = NULL;
    struct error err;
    if (!consumer_load(spec->source.store, spec->consumer, &checkpoint, &err) ||
        (checkpoint && !consumer_forget(spec->source.store, spec->consumer, &err)))
        buf_printf(said, "%s may still keep changes for it: %s\n", spec->source.display,
                   err.message);
    else if (checkpoint)
        buf_printf(said, "%s no longer keeps changes for it\n", spec->source.display);
    free(checkpoint);
}

/* --state may name a directory that holds other things, so files go only by name. */
bool steer_clear(const struct spec *spec, struct card *card, enum order_kind kind, struct buf *said,
                 struct error *err)
{
    const char *dir = spec->state_dir;
    char *store = relay_dir(spec);
    bool ok = !relay_is_wanted(spec) || store_destroy(store, err);
    free(store);
    if (kind == ORDER_RESET) {
        char **forgotten[] = {&card->pos, &card->error, &card->hint, &card->refused_pos};
        for (size_t i = 0; i < COUNT_OF(forgotten); i++)
            mem_replace(forgotten[i], NULL);
        card->stage = JOB_RESET;
        return ok && steer_set_paused(card, dir, false, err);
    }
    if (!ok || !card_remove(dir, err))
        return false;
    if (spec->source.store)
        release_source_store(spec, said);
    socket_remove(dir);
    lock_remove(dir);
    buf_printf(said,
               rmdir(dir) == 0 ? "removed %s\n" : "removed its files from %s, and left the rest\n",
               dir);
    return true;
}

static bool await_effect(const char *dir, bool pauses, struct buf *said, struct error *err)
{
    struct card card = {0};
    bool ok, running;
    while ((ok = steer_look(dir, &card, &running, err)) && running && card.paused == pauses &&
           (pauses ? card.stage == JOB_STARTING || card.stage == JOB_STREAMING
                   : card.stage == JOB_PAUSED) &&
           (ok = clock_sleep_ms(POLL_MS) || stop_check(err)))
        continue;
    if (ok && !card.name)
        ok = error_set(err, ERROR_CONFIG, "the job has been removed meanwhile");
    else if (ok && !card.paused)
        buf_printf(said, "job %s carries on\n", card.name);
    else if (ok && card.stage == JOB_PAUSED)
        buf_printf(said, "job %s is paused at %s\n", card.name, card.pos);
    else if (ok && card.stage == JOB_STANDBY)
        buf_printf(said, "job %s stands by, and will be paused if it takes over\n", card.name);
    else if (ok)
        buf_printf(said, "job %s is %s, and will pause before it follows the log\n", card.name,
                   card_stage_name(card.stage));
    card_free(&card);
    return ok;
}

static bool take_over(const char *dir, struct card *card, struct order order, steer_recall *recall,
                      void *context, struct buf *said, struct error *err)
{
    if (!card->name || !card->invocation)
        return error_set(err, ERROR_CONFIG, "%s does not say how its job was started", dir);
    if (card->stage < JOB_STOPPED)
        card->stage = JOB_KILLED;
    if (order.kind <= ORDER_RESUME) {
        buf_printf(said, "job %s is not running; its next run %s\n", card->name,
                   order.kind == ORDER_PAUSE ? "starts paused" : "is not paused");
        return steer_set_paused(card, dir, order.kind == ORDER_PAUSE, err);
    }
    if (order.kind == ORDER_SKIP && (!card->refused_pos || !card->refused_on || !card->error)) {
        error_format(err, ERROR_CONFIG, "job %s has not stopped at a transaction that it can skip",
                     card->name);
        return error_hint(err, "dbweir status shows how its last run ended");
    }
    struct spec *spec = recall(context, card, err);
    if (!spec || !order_carry_out(spec, 0, card, order, said, err))
        return false;
    if (order_ends_job(order.kind))
        return steer_clear(spec, card, order.kind, said, err);
    if (order_copies(order.kind))
        buf_str(said, "the job is not running: migrate or copy does so when it next runs\n");
    mem_replace(&card->refused_pos, NULL);
    return card_save(card, dir, true, err);
}

bool steer_job(const char *dir, struct order order, steer_recall *recall, void *context,
               struct buf *said, struct error *err)
{
    if (message_ask(dir, order, said, err))
        return order.kind > ORDER_RESUME || await_effect(dir, order.kind == ORDER_PAUSE, said, err);
    if (err->code != ECONNREFUSED)
        return false;
    int lock = lock_state_dir(dir, err);
    if (lock < 0)
        return err->kind == ERROR_CONFIG &&
               error_hint(err, "it does not listen for orders: ask again, or stop it first");
    struct card card = {0};
    bool ok =
        card_load(&card, dir, err) && take_over(dir, &card, order, recall, context, said, err);
    card_free(&card);
    close(lock);
    return ok;
}
