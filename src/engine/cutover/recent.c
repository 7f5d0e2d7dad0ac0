/*
 * The cut-over reads the source's log itself. That tells which change is the job's last, so that
 * the drain need not wait for an idle checkpoint; which rows to compare again; and whether anything
 * has come past the fence.
 */
#include "base/clock.h"
#include "engine/cutover/state.h"
#include "engine/verify/standing.h"

enum {
    MOST_ROWS = 1000,
    MOST_TABLES = 50,
    DRAIN_POLL_MS = 2,
    DOUBT_MS = 500, /* Then the job's process may have ended. */
    STALL_MS = 30000,
};

#define MOST_BYTES (8 * MIB)

void recent_open(struct cutover *self)
{
    self->recent = (struct recent){mem_strdup(self->job.progress.checkpoint)};
    catalog_merge(&self->recent.catalog, &self->job.progress.catalog);
}

void recent_close(struct recent *recent)
{
    for (size_t i = 0; i < recent->batch_count; i++)
        batch_unref(recent->batches[i]);
    catalog_free(&recent->catalog);
    free(recent->batches);
    free(recent->at);
    free(recent->before_last);
    free(recent->news);
    *recent = (struct recent){0};
}

static void keep(struct recent *recent, struct batch *batch)
{
    *ARRAY_PUSH(recent->batches, recent->batch_count) = batch_ref(batch);
    size_t first = recent->batch_count;
    for (size_t bytes = 0, kept = 0; first && kept < MOST_ROWS && bytes < MOST_BYTES; kept++)
        bytes += batch_bytes(recent->batches[--first]);
    for (size_t i = 0; i < first; i++)
        batch_unref(recent->batches[i]);
    recent->batch_count -= first;
    memmove(recent->batches, recent->batches + first, recent->batch_count * sizeof(struct batch *));
}

static bool alters_schema(const struct cutover *self, const struct change *change)
{
    const struct statement *statement = change->statement;
    return change->kind == CHANGE_STATEMENT && statement->kind != STATEMENT_OTHER &&
           statement->kind != STATEMENT_ACCOUNT && stage_concerns(&self->spec->stage, statement);
}

static bool take(struct cutover *self, struct stage_pass *pass, struct batch *batch,
                 struct error *err)
{
    struct recent *recent = &self->recent;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (!alters_schema(self, change))
            continue;
        if (!recent->news)
            recent->news = mem_strdup(change->txn->pos);
        error_format(err, ERROR_BUSY, "%s: the source's schema has just been changed: %.200s",
                     change->txn->pos, change->statement->sql);
        return error_hint(err, "run it again once the job has applied that");
    }
    if (!stage_run(pass, batch, err))
        return false;
    const struct txn *last = NULL;
    for (size_t i = 0; i < batch->change_count; i++) {
        last = change_is_row(&batch->changes[i]) ? batch->changes[i].txn : last;
        if (last && !recent->news)
            recent->news = mem_strdup(last->pos);
    }
    if (last) {
        keep(recent, batch);
        recent->last = last;
        mem_replace(&recent->before_last, recent->at);
    }
    batch_replay_edits(batch, &recent->catalog);
    if (batch->checkpoint)
        mem_replace(&recent->at, batch->checkpoint);
    return true;
}

static bool read_to(struct cutover *self, const char *end, struct error *err)
{
    const struct spec *spec = self->spec;
    const struct capture_ops *ops = self->job.from->capture;
    char *start = mem_strdup(self->recent.at);
    struct capture_request request = {
        &spec->source,         &spec->stage.selection,  start,
        &self->recent.catalog, .until_checkpoint = end, .memory_bytes = spec->memory_bytes / 4};
    struct stage_pass pass = {&spec->stage};
    void *capture = ops->open(&request, err);
    bool ok = capture != NULL;
    for (bool ended = false; ok && !ended;) {
        struct batch *batch = batch_new();
        ok = stop_check(err) && ops->read(capture, batch, err) && take(self, &pass, batch, err);
        ended = batch->last;
        batch_unref(batch);
    }
    if (capture)
        ops->close(capture);
    stage_pass_free(&pass);
    free(start);
    return ok;
}

bool recent_read(struct cutover *self, struct error *err)
{
    const struct driver *from = self->job.from;
    mem_replace(&self->recent.news, NULL);
    char *end =
        (from->scan->visible ? from->scan->visible : from->capture->log_end)(self->job.source, err);
    bool ok = end && (from->capture->contains(self->recent.at, end) || read_to(self, end, err));
    free(end);
    return ok;
}

static bool has_all(const struct cutover *self, const char *place)
{
    const struct capture_ops *ops = self->job.from->capture;
    const struct recent *recent = &self->recent;
    return !recent->last || ops->contains(place, recent->at) ||
           (ops->has_txn && ops->has_txn(place, recent->before_last, recent->last));
}

bool recent_drain(struct cutover *self, struct error *err)
{
    char *seen = NULL;
    bool ok = true;
    for (int64_t moved_ms = clock_steady_ms(); ok; clock_sleep_ms(DRAIN_POLL_MS)) {
        char *place = NULL;
        ok = runner_check(self->runner, err) &&
             standing_read(&self->job, &self->job.writer, &place, err);
        if (place && (!seen || strcmp(seen, place) != 0)) {
            mem_replace(&seen, place);
            moved_ms = clock_steady_ms();
        }
        free(place);
        if (ok && seen && has_all(self, seen))
            break;
        if (ok && !self->runner && clock_steady_ms() - moved_ms > DOUBT_MS) {
            ok = runner_ensure(self, err);
            moved_ms = self->runner ? clock_steady_ms() : moved_ms;
        }
        if (ok && clock_steady_ms() - moved_ms > STALL_MS) {
            error_format(err, ERROR_BUSY, "job %s has not moved for %d seconds", self->spec->name,
                         STALL_MS / 1000);
            ok = error_hint(err, "dbweir status says why");
        }
    }
    free(seen);
    return ok;
}

/* The keys to look up in one table. */
struct sample {
    const struct pairing *pairing;
    const struct cell **keys[2]; /* By side. */
    size_t counts[2];
    struct map rows; /* By the key as the target has it: a struct difference. */
};

/* Only then is a logged row as good a key on the source as on the target. */
static bool can_look_up(const struct cutover *self, const struct pairing *pairing,
                        const struct table *logged)
{
    const struct table *source = pairing->sources[0]->table,
                       *target = pairing->tables.binding->table;
    bool can = pairing->source_count == 1 && source->identity && target->identity &&
               !source->versioned && source->column_count == logged->column_count &&
               source->identity->part_count == target->identity->part_count &&
               !stage_has_rules(&self->spec->stage, name_of(source));
    for (size_t i = 0; can && i < source->identity->part_count; i++)
        can = index_has_column(target->identity, (size_t)source->identity->parts[i].column);
    return can;
}

static struct difference *find_row(struct sample *sample, const struct cell *held, bool adds,
                                   struct arena *arena)
{
    const struct table *table = sample->pairing->tables.binding->table;
    if (!table_row_has_key(table, held))
        return NULL;
    struct buf key = {0};
    compare_pack_key(&key, table, held);
    struct difference *row = map_get(&sample->rows, key.data, key.len);
    if (!row && adds) {
        row = *map_slot(&sample->rows, key.data, key.len) = arena_zalloc(arena, sizeof *row);
        row->copies = 1;
        *ARENA_PUSH(arena, sample->keys[SIDE_TARGET], sample->counts[SIDE_TARGET]) = held;
    }
    buf_free(&key);
    return row;
}

static void add_key(struct sample *sample, const struct cell *logged, struct arena *arena)
{
    const struct table *source = sample->pairing->sources[0]->table;
    if (!logged || !table_row_has_key(source, logged))
        return;
    struct cell *key = arena_alloc(arena, source->column_count * sizeof *key);
    for (size_t i = 0; i < source->column_count; i++)
        key[i] =
            index_has_column(source->identity, i) ? logged[i] : (struct cell){.state = CELL_ABSENT};
    size_t known = sample->rows.count;
    find_row(sample, compare_hold(sample->pairing->tables.binding, key, arena).held, true, arena);
    if (sample->rows.count > known)
        *ARENA_PUSH(arena, sample->keys[SIDE_SOURCE], sample->counts[SIDE_SOURCE]) = key;
}

/* A collation may find a row under another spelling, which then counts on the target too. */
static bool compare_sample(struct cutover *self, struct sample *sample, struct arena *arena,
                           struct error *err)
{
    const struct job *job = &self->job;
    const struct pairing *pairing = sample->pairing;
    const struct table *table = pairing->tables.binding->table;
    struct batch *ours = batch_new(), *theirs = batch_new();
    bool ok =
        job->from->scan->look_up(job->source, pairing->sources[0]->table, sample->keys[SIDE_SOURCE],
                                 sample->counts[SIDE_SOURCE], false, ours, err);
    for (size_t i = 0; ok && i < ours->change_count; i++) {
        struct held_row held = compare_hold(pairing->tables.binding, ours->changes[i].after, arena);
        struct difference *row = find_row(sample, held.held, true, arena);
        if (row)
            row->source = held;
    }
    ok = ok && job->to->scan->look_up(job->target, table, sample->keys[SIDE_TARGET],
                                      sample->counts[SIDE_TARGET], false, theirs, err);
    for (size_t i = 0; ok && i < theirs->change_count; i++) {
        struct difference *row = find_row(sample, theirs->changes[i].after, false, arena);
        if (row)
            row->target = theirs->changes[i].after;
    }
    for (size_t i = 0; ok && i < sample->rows.count; i++) {
        const struct difference *row = sample->rows.entries[i].value;
        if (row->source.held && row->target
                ? !compare_rows_equal(table, row->source.held, row->target)
                : row->source.held || row->target)
            verdict_count(pairing->verdict, table, row);
    }
    pairing->verdict->rows = sample->rows.count;
    self->report->rechecked_rows += sample->rows.count;
    batch_unref(ours);
    batch_unref(theirs);
    return ok;
}

/* Fills in a sample for each pairing, from the newest change backwards. */
static void take_samples(const struct cutover *self, struct sample *samples, struct arena *arena)
{
    struct map by_name = {0};
    for (size_t i = 0; i < self->survey.pairing_count; i++) {
        const struct pairing *pairing = samples[i].pairing = &self->survey.pairings[i];
        *map_slot_named(&by_name, pairing->tables.staged->db, pairing->tables.staged->name) =
            &samples[i];
    }
    size_t rows = 0, tables = 0;
    for (size_t i = self->recent.batch_count; i--;) {
        const struct batch *batch = self->recent.batches[i];
        for (size_t at = batch->change_count; rows < MOST_ROWS && at--;) {
            const struct change *change = &batch->changes[at];
            struct sample *sample =
                change_is_row(change)
                    ? map_get_named(&by_name, change->table->db, change->table->name)
                    : NULL;
            if (!sample || !can_look_up(self, sample->pairing, change->table) ||
                (!sample->rows.count && tables++ >= MOST_TABLES))
                continue;
            add_key(sample, change->before, arena);
            add_key(sample, change->after, arena);
            rows++;
        }
    }
    map_free(&by_name);
}

bool recent_compare(struct cutover *self, struct error *err)
{
    if (!self->job.from->scan->look_up || !self->job.to->scan->look_up)
        return true;
    struct arena arena = {0};
    size_t count = self->survey.pairing_count;
    struct sample *samples = arena_zalloc(&arena, count * sizeof *samples);
    take_samples(self, samples, &arena);
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        ok = ok && (!samples[i].rows.count || compare_sample(self, &samples[i], &arena, err));
        map_free(&samples[i].rows);
    }
    arena_free(&arena);
    return ok;
}
