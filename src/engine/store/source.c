#include "engine/store/source.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/store/seek.h"
#include "store/consumer.h"
#include "transform/sieve.h"

#include <pthread.h>
#include <strings.h>
#include <unistd.h>

enum {
    WAIT_MS = 200,
    TOLD_WAIT_MS = 1000, /* A writer in this process wakes us, for a heartbeat or its end too. */
    POLL_MS = 5,
    SAVE_MS = 200,
    SYNCED_SAVE_MS = 1000,
};

struct source {
    const struct capture_ops *origin;
    const struct capture_request *request;
    struct store_tide tide;
    struct store_reader reader;
    struct store_end end;
    struct catalog catalog; /* Of the start, until it has been announced. */
    struct store_place until;
    struct sieve sieve;
    const struct table *selected; /* The last of this batch that was found to be. */
    char *position;               /* After all that has been delivered. */
    char *near;                   /* After all that has been read, which may be less. */
    bool announced, inside;       /* Of a transaction. */
    bool skipping, dropping;      /* `position` is ahead; and has the open transaction. */
    int64_t idle_us;

    int claim; /* Of the consumer's name, or -1. */
    pthread_mutex_t lock;
    char *confirmed; /* These two are under the lock. */
    bool unsaved;
    int64_t saved_ms;
};

static bool wait_for_sync(void *context, struct store_end *end, int timeout_ms, struct error *err)
{
    const struct source *self = context;
    struct store_end old = *end;
    for (int64_t deadline = clock_steady_ms() + timeout_ms;;) {
        if (!store_read_end(self->reader.dir, end, err))
            return false;
        if (memcmp(end, &old, sizeof old) != 0 || clock_steady_ms() >= deadline)
            return true;
        usleep(POLL_MS * 1000);
    }
}

/* A job's own store is told its consumer's place at each start, so it need not wait for a disk. */
static bool saves_synced(const struct source *self)
{
    return self->tide.wait == wait_for_sync;
}

static bool save(struct source *self, struct error *err)
{
    pthread_mutex_lock(&self->lock);
    char *checkpoint = self->unsaved ? mem_strdup(self->confirmed) : NULL;
    self->unsaved = false;
    pthread_mutex_unlock(&self->lock);
    bool ok = !checkpoint || consumer_save(self->reader.dir, self->request->consumer, checkpoint,
                                           saves_synced(self), err);
    self->saved_ms = clock_steady_ms();
    free(checkpoint);
    return ok;
}

void store_source_confirm(void *handle, const char *checkpoint)
{
    struct source *self = handle;
    pthread_mutex_lock(&self->lock);
    if (self->claim >= 0 && checkpoint &&
        (!self->confirmed || strcmp(self->confirmed, checkpoint) != 0)) {
        mem_replace(&self->confirmed, checkpoint);
        self->unsaved = true;
    }
    pthread_mutex_unlock(&self->lock);
}

void store_source_close(void *handle)
{
    struct source *self = handle;
    struct error err;
    if (!save(self, &err))
        log_warn("the place of %s is not saved: %s", self->request->consumer, err.message);
    if (self->claim >= 0)
        close(self->claim);
    store_reader_close(&self->reader);
    catalog_free(&self->catalog);
    pthread_mutex_destroy(&self->lock);
    void *owned[] = {self->until.mark, self->position, self->near, self->confirmed, self};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
}

static bool find_start(struct source *self, const struct store_survey *survey, struct error *err)
{
    const struct capture_request *request = self->request;
    const char *dir = self->reader.dir;
    self->position = mem_strdup(request->checkpoint);
    if (self->position)
        return true;
    struct store_place from = {self->origin, .is_checkpoint = true};
    bool ok = !request->consumer_resumes || consumer_load(dir, request->consumer, &from.mark, err);
    if (from.mark && request->from)
        log_warn("the store has a place for %s, which wins over --from %s", request->consumer,
                 request->from);
    ok = ok && (from.mark ||
                seek_read_place(&from, request->from ? request->from : "earliest", survey, err));
    self->position = ok ? seek_exactly(dir, survey, &from, &self->catalog, err) : NULL;
    /* Nothing that the consumer has had comes again, even if the store has yet to get there. */
    if (self->position && from.is_checkpoint && !self->origin->contains(self->position, from.mark))
        mem_replace(&self->position, from.mark);
    free(from.mark);
    return self->position != NULL;
}

static bool find_end(struct source *self, const struct store_survey *survey, struct error *err)
{
    const struct capture_request *request = self->request;
    self->until = (struct store_place){self->origin, mem_strdup(request->until_checkpoint), true};
    if (self->until.mark)
        return true;
    if (request->until && strcasecmp(request->until, "earliest") == 0)
        return error_set(err, ERROR_USAGE, "--until earliest would deliver nothing");
    return seek_read_place(&self->until, request->until, survey, err);
}

static bool is_selected(void *context, const struct change *row)
{
    struct source *self = context;
    if (row->table != self->selected &&
        !selection_has_table(self->request->selection, row->table->db, row->table->name))
        return false;
    self->selected = row->table;
    return true;
}

static bool begin(struct source *self, struct error *err)
{
    const char *dir = self->reader.dir, *consumer = self->request->consumer;
    do {
        if (!stop_check(err) || !self->tide.wait(self->tide.context, &self->end, 0, err))
            return false;
    } while (!self->end.segment && clock_sleep_ms(1));
    if (!stop_check(err) || (consumer && (self->claim = consumer_claim(dir, consumer, err)) < 0))
        return false;
    self->idle_us = self->end.idle_us;
    struct store_survey survey;
    if (store_survey(dir, &self->end, &survey, err) && find_end(self, &survey, err) &&
        find_start(self, &survey, err))
        self->near =
            seek_near(&self->reader, &survey,
                      &(struct store_place){self->origin, self->position, true}, NULL, err);
    arena_free(&survey.arena);
    if (!self->near)
        return false;
    self->skipping = !self->origin->contains(self->near, self->position);
    store_source_confirm(self, self->position);
    return save(self, err);
}

void *store_source_open(const char *dir, const struct capture_ops *origin,
                        const struct capture_request *request, struct store_tide tide,
                        struct error *err)
{
    struct source *self = mem_alloc(1, sizeof *self);
    *self =
        (struct source){origin, request, tide, {dir}, .sieve = {is_selected, self}, .claim = -1};
    if (!tide.wait)
        self->tide = (struct store_tide){wait_for_sync, self};
    pthread_mutex_init(&self->lock, NULL);
    if (begin(self, err))
        return self;
    store_source_close(self);
    return NULL;
}

/* A transaction that has statements has its batch, and so its edits, to itself. */
static void keep_first(struct batch *batch, size_t count)
{
    batch->change_count = count;
    if (count)
        return;
    batch->edit_count = 0;
    while (batch->statement_count)
        statement_free(batch->statements[--batch->statement_count]);
}

/* Drops the transactions that the consumer already has. */
static void skip(struct source *self, struct batch *batch)
{
    const struct capture_ops *origin = self->origin;
    bool had_all = batch->checkpoint && origin->contains(self->position, batch->checkpoint);
    size_t kept = 0;
    for (size_t i = 0; !had_all && i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change->kind == CHANGE_BEGIN)
            self->dropping = origin->has_txn(self->position, self->near, change->txn);
        if (!self->dropping)
            batch->changes[kept++] = *change;
    }
    keep_first(batch, kept);
    self->skipping = !batch->checkpoint || !origin->contains(batch->checkpoint, self->position);
}

/* A set of transactions that lacks earlier ones says nothing until the last of it has come. */
static bool find_if_until_is_near(struct source *self, const struct batch *batch, bool *is_near,
                                  struct error *err)
{
    bool begins = false;
    for (size_t i = 0; self->until.mark && !begins && i < batch->change_count; i++)
        begins = batch->changes[i].kind == CHANGE_BEGIN;
    *is_near = self->until.by_time;
    if (!begins)
        return true;
    char *end = batch->checkpoint ? mem_strdup(batch->checkpoint)
                                  : store_peek_checkpoint(&self->reader, err);
    if (!end)
        return false;
    *is_near = self->origin->contains(end, self->until.mark);
    free(end);
    return true;
}

/* How many of the batch's changes come before --until, if that is near. */
static size_t count_wanted(const struct source *self, const struct batch *batch)
{
    const struct store_place *until = &self->until;
    size_t wanted = batch->change_count;
    for (size_t at = wanted; at-- > 0;) {
        if (batch->changes[at].kind != CHANGE_BEGIN)
            continue;
        if (!seek_is_before(until, self->near, batch->changes[at].txn))
            wanted = at;
        else if (!until->by_time)
            break;
    }
    return wanted;
}

/* Such a set ends where its last transaction does, which is unknown if that was not captured. */
static bool check_stop(const struct source *self, struct error *err)
{
    const struct store_place *until = &self->until;
    if (until->by_time || until->is_checkpoint || self->origin->contains(until->mark, self->near) ||
        self->origin->contains(self->position, until->mark))
        return true;
    /* At the very start of a file it is not known which transactions came earlier. */
    char *comparable = self->origin->read_place(self->request->until, self->near, err);
    if (!comparable)
        return true;
    free(comparable);
    error_format(err, ERROR_USAGE, "--until %s names a transaction that the store %s does not hold",
                 self->request->until, self->reader.dir);
    return error_hint(err, "give the whole set of all that comes before it, or a pos");
}

static void select_rows(struct source *self, struct batch *batch)
{
    bool all = !self->sieve.owes_begin;
    for (size_t i = 0; all && i < batch->table_count; i++)
        all = selection_has_table(self->request->selection, batch->tables[i]->db,
                                  batch->tables[i]->name);
    self->selected = NULL;
    if (!all)
        sieve_run(&self->sieve, batch);
}

static bool read_stored(struct source *self, struct batch *out, struct error *err)
{
    if (!store_read(&self->reader, &self->end, out, err))
        return false;
    if (self->skipping)
        skip(self, out);
    bool is_near;
    if (!find_if_until_is_near(self, out, &is_near, err))
        return false;
    size_t wanted = is_near ? count_wanted(self, out) : out->change_count;
    out->last = wanted < out->change_count;
    if (out->last)
        keep_first(out, wanted);
    if (out->last || self->skipping)
        seek_advance(self->origin, &self->position, self->near, out, wanted);
    else if (out->checkpoint)
        mem_replace(&self->position, out->checkpoint);
    if (out->last && !check_stop(self, err))
        return false;
    /* That one also has the transactions in which nothing was selected. */
    if (out->last && self->until.is_checkpoint &&
        self->origin->contains(self->until.mark, self->position))
        mem_replace(&self->position, self->until.mark);
    if (out->checkpoint)
        mem_replace(&self->near, out->checkpoint);
    self->inside = !out->checkpoint && !out->last;
    select_rows(self, out);
    return true;
}

static void add_heartbeat(struct source *self, struct batch *out)
{
    struct buf pos = {0};
    self->origin->put_pos(&pos, self->position);
    const char *text = arena_strdup(&out->arena, buf_text(&pos));
    buf_free(&pos);
    self->idle_us = self->end.idle_us;
    struct txn beat = {text, text, text, self->idle_us};
    batch_add(out, CHANGE_HEARTBEAT, arena_copy(&out->arena, &beat, sizeof beat));
}

static bool has_ended(const struct source *self)
{
    const struct store_place *until = &self->until;
    if (until->by_time)
        return !store_has_more(&self->reader, &self->end) && self->end.idle_us >= until->time_us;
    return until->mark && !self->inside && self->origin->contains(self->position, until->mark);
}

static bool fill(struct source *self, struct batch *out, struct error *err)
{
    if (!self->announced) {
        self->announced = true;
        batch_add_catalog(out, &self->catalog);
        catalog_free(&self->catalog);
        return true;
    }
    out->last = has_ended(self);
    if (out->last)
        return true;
    if (!store_has_more(&self->reader, &self->end) &&
        !self->tide.wait(self->tide.context, &self->end,
                         saves_synced(self) ? WAIT_MS : TOLD_WAIT_MS, err))
        return false;
    if (store_has_more(&self->reader, &self->end))
        return read_stored(self, out, err);
    if (self->end.idle_us != self->idle_us)
        add_heartbeat(self, out);
    return true;
}

bool store_source_read(void *handle, struct batch *out, struct error *err)
{
    struct source *self = handle;
    int64_t unsaved_ms = clock_steady_ms() - self->saved_ms;
    if ((unsaved_ms >= (saves_synced(self) ? SYNCED_SAVE_MS : SAVE_MS) && !save(self, err)) ||
        !fill(self, out, err))
        return false;
    out->checkpoint = self->inside ? NULL : arena_strdup(&out->arena, self->position);
    return true;
}
