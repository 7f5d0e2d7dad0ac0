#include "engine/verify/survey.h"

#include "base/clock.h"
#include "engine/status.h"
#include "engine/verify/standing.h"

enum {
    NARROWING = 16,       /* A range whose hashes differ is cut into this many, */
    FEWEST_HASHED = 2000, /* until it has fewer rows than this. */
};

/* One comparison of a stretch of the target with the source's rows for it. */
struct stretch {
    struct hand *hand;
    struct survey *survey;
    struct pairing *pairing;
    struct key_range range;
    bool has_snapshot; /* On the source. */
    struct spot spot;
    size_t spot_number; /* From 1, once a suspect has needed it. */

    /* Where the stretch is a whole table, the source is still read in chunks. */
    size_t next_source;
    struct part part;
    struct batch *batches[2];
    size_t at[2];
    bool is_open[2];
};

static bool hold_target(struct stretch *self, struct writer *writer, struct error *err)
{
    struct job *job = self->survey->job;
    self->spot.at = standing_await(job, writer, standing_snapshot, err);
    self->spot.low = self->spot.at ? job->from->scan->visible(self->hand->source, err) : NULL;
    return self->spot.low != NULL;
}

static bool note_suspect(void *context, const struct difference *difference, struct error *err)
{
    struct stretch *self = context;
    struct survey *survey = self->survey;
    struct pairing *pairing = self->pairing;
    struct buf record = {0}, head = {0};
    enum change_kind cure = !difference->target       ? CHANGE_INSERT
                            : difference->source.held ? CHANGE_UPDATE
                                                      : CHANGE_DELETE;
    if (!(pairing->operations >> cure & 1))
        return true;
    if (pairing->only_doubts)
        compare_pack_key(&head, pairing->tables.binding->table, difference_row(difference));
    bool ok = true,
         counts = !pairing->only_doubts || map_get(&pairing->doubts, head.data, head.len);
    pthread_mutex_lock(&survey->lock);
    if (counts && self->spot.at && !self->spot_number) {
        *ARRAY_PUSH(survey->spots, survey->spot_count) = (struct spot){0};
        self->spot_number = survey->spot_count;
    }
    if (counts) {
        buf_varint(&record, (uint64_t)(pairing - survey->pairings));
        buf_varint(&record, self->spot_number);
        difference_store(&record, &pairing->tables, difference);
        head.len = 0;
        buf_le(&head, record.len, 4);
        ok = spill_add(&survey->suspects, head.data, head.len, record.data, record.len, err);
    }
    pthread_mutex_unlock(&survey->lock);
    buf_free(&record);
    buf_free(&head);
    return ok;
}

/* Opens the source's next scan, if there is one. */
static bool open_source(struct stretch *self, struct error *err)
{
    struct hand *hand = self->hand;
    struct pairing *pairing = self->pairing;
    struct cutter *cutter = &self->part.cutter;
    if (!self->next_source || !cutter_has_more(cutter)) {
        if (self->next_source == pairing->source_count)
            return true;
        const struct table_info *info = pairing->sources[self->next_source++];
        cutter_free(cutter);
        *cutter = cutter_for(info, hand->spec->chunk_bytes);
        /* Without a key on the target, the rows count only as they were at one moment. */
        cutter->is_whole |=
            pairing->is_aligned || self->has_snapshot || !pairing->tables.binding->table->identity;
        self->part.info = *info;
    }
    struct chunk chunk = {0};
    struct arena arena = {0};
    uint64_t rows =
        hand->rows ? cutter_rows_for(cutter, hand->rows, hand->bytes) : cutter->chunk_rows;
    self->is_open[SIDE_SOURCE] =
        (cutter->is_whole || pace_yield(hand->pace, hand->source, err)) &&
        cutter_next(cutter, hand->spec->source.driver->scan, hand->source, rows, &chunk, err) &&
        hand_open(hand, &self->part,
                  pairing->is_aligned ? self->range : chunk_range(&chunk, cutter->table, &arena),
                  err);
    chunk_free(&chunk);
    arena_free(&arena);
    return self->is_open[SIDE_SOURCE];
}

static bool refill(struct stretch *self, enum side side, struct error *err)
{
    struct hand *hand = self->hand;
    bool ended = false;
    batch_unref(self->batches[side]);
    self->at[side] = 0;
    struct batch *batch = self->batches[side] =
        side == SIDE_TARGET ? batch_new() : hand_read(hand, &self->pairing->part, &ended, err);
    if (side == SIDE_TARGET) {
        if (!hand->spec->target.driver->scan->read(hand->target, batch, err))
            return false;
        ended = batch->changes[batch->change_count - 1].kind == CHANGE_COPIED;
        batch->change_count -= ended;
    }
    self->is_open[side] = !ended;
    for (size_t i = 0; batch && i < batch->change_count; i++) { /* `before` is free to use. */
        struct change *change = &batch->changes[i];
        change->before =
            side == SIDE_TARGET
                ? change->after
                : compare_hold(self->pairing->tables.binding, change->after, &batch->arena).held;
    }
    return batch != NULL;
}

/* Gives the next row without taking it. */
static bool peek(struct stretch *self, enum side side, struct held_row *row, struct error *err)
{
    while (!self->batches[side] || self->at[side] == self->batches[side]->change_count) {
        if (side == SIDE_SOURCE && !self->is_open[side] && !open_source(self, err))
            return false;
        if (!self->is_open[side]) {
            *row = (struct held_row){0};
            return true;
        }
        if (!refill(self, side, err))
            return false;
    }
    const struct change *change = &self->batches[side]->changes[self->at[side]];
    *row = (struct held_row){change->before, change->after};
    return true;
}

static bool match(struct stretch *self, struct error *err)
{
    struct hand *hand = self->hand;
    const struct spec *spec = hand->spec;
    struct comparison comparison = {&self->pairing->tables, spec->memory_bytes / 4 / spec->workers,
                                    note_suspect, self};
    const struct key_range *range = self->range.after || self->range.last ? &self->range : NULL;
    struct held_row rows[2];
    uint64_t count = 0;
    bool ok = self->is_open[SIDE_TARGET] = spec->target.driver->scan->open(
        hand->target, self->pairing->tables.binding->table, range, err);
    while (
        ok &&
        (ok = peek(self, SIDE_SOURCE, &rows[0], err) && peek(self, SIDE_TARGET, &rows[1], err)) &&
        (rows[0].held || rows[1].held)) {
        bool taken[2];
        ok = comparison_step(&comparison, rows, taken, err);
        self->at[SIDE_SOURCE] += taken[SIDE_SOURCE];
        self->at[SIDE_TARGET] += taken[SIDE_TARGET];
        count += taken[SIDE_SOURCE];
    }
    ok = ok && comparison_finish(&comparison, err);
    comparison_free(&comparison);
    pthread_mutex_lock(&self->survey->lock);
    self->pairing->verdict->rows += count;
    pthread_mutex_unlock(&self->survey->lock);
    return ok;
}

static bool compare_stretch(struct hand *hand, struct pairing *pairing, struct key_range range,
                            bool has_snapshot, struct error *err)
{
    struct survey *survey = hand->context;
    struct stretch self = {hand, survey, pairing, range, has_snapshot};
    struct writer writer = {survey->job->to, hand->target};
    bool ok = (!survey->as_of_job || hold_target(&self, &writer, err)) && match(&self, err);
    if (ok && survey->as_of_job) {
        writer_add(&writer, "COMMIT");
        ok = writer_flush(&writer, err);
    }
    if (ok && self.spot_number && !pairing->tables.binding->table->identity) {
        self.spot.high = survey->job->from->scan->visible(hand->source, err);
        ok = self.spot.high != NULL;
    }
    if (self.spot_number) {
        pthread_mutex_lock(&survey->lock);
        survey->spots[self.spot_number - 1] = self.spot;
        pthread_mutex_unlock(&survey->lock);
    } else {
        free(self.spot.at);
        free(self.spot.low);
    }
    batch_unref(self.batches[SIDE_SOURCE]);
    batch_unref(self.batches[SIDE_TARGET]);
    cutter_free(&self.part.cutter);
    writer_free(&writer);
    return ok;
}

/* Gives the number of the source's rows in the range, or 0 if the server will not hash them. */
static bool compare_hashes(struct hand *hand, struct pairing *pairing,
                           const struct key_range *range, uint64_t *rows, bool *are_equal,
                           struct error *err)
{
    const struct spec *spec = hand->spec;
    struct buf ours = {0}, theirs = {0};
    bool ok = spec->source.driver->scan->digest(hand->source, pairing->part.info.table, range,
                                                &ours, err) &&
              (!ours.len || spec->target.driver->scan->digest(
                                hand->target, pairing->tables.binding->table, range, &theirs, err));
    *rows = strtoull(buf_text(&ours), NULL, 10);
    *are_equal = ours.len && strcmp(ours.data, buf_text(&theirs)) == 0;
    buf_free(&ours);
    buf_free(&theirs);
    return ok;
}

/* `outer_rows` is the size of the range that this one was cut from, which it need not have halved.
 */
static bool narrow(struct hand *hand, struct pairing *pairing, struct key_range range,
                   uint64_t outer_rows, struct error *err)
{
    struct survey *survey = hand->context;
    const struct table_info *info = &pairing->part.info;
    uint64_t rows;
    bool are_equal;
    if (!compare_hashes(hand, pairing, &range, &rows, &are_equal, err))
        return false;
    if (are_equal) {
        uint64_t bytes = rows * (info->bytes / size_max(info->rows, 1));
        pthread_mutex_lock(&survey->lock);
        pairing->verdict->rows += rows;
        pthread_mutex_unlock(&survey->lock);
        return hand_count(hand, &pairing->part, rows, bytes, err);
    }
    if (rows < FEWEST_HASHED || rows > outer_rows / 2)
        return compare_stretch(hand, pairing, range, false, err);

    struct batch *bounds = batch_new();
    bool ok = true;
    for (int piece = 1; ok && piece < NARROWING; piece++) {
        size_t count = bounds->change_count;
        ok = hand->spec->source.driver->scan->bound_within(hand->source, info->table, &range,
                                                           rows / NARROWING, bounds, err);
        if (!ok || bounds->change_count == count)
            break;
        const struct cell *bound = bounds->changes[count].after;

        ok = narrow(hand, pairing, (struct key_range){range.after, bound}, rows, err);
        range.after = bound;
    }
    ok = ok && narrow(hand, pairing, range, rows, err);
    batch_unref(bounds);
    return ok;
}

static bool survey_chunk(struct hand *hand, struct part *part, const struct chunk *chunk,
                         struct error *err)
{
    struct pairing *pairing = part->owner;
    struct arena arena = {0};
    struct key_range range = chunk_range(chunk, part->info.table, &arena);
    bool ok = hand_target(hand, err) &&
              (pairing->hashes ? narrow(hand, pairing, range, UINT64_MAX, err)
                               : compare_stretch(hand, pairing, range, false, err));
    arena_free(&arena);
    return ok;
}

static void begin_status(const struct survey *survey)
{
    uint64_t expected_rows = 0;
    for (size_t i = 0; i < survey->pairing_count; i++) {
        for (size_t at = 0; at < survey->pairings[i].source_count; at++)
            expected_rows += survey->pairings[i].sources[at]->rows;
    }
    status_begin(STATUS_VERIFYING, survey->pairing_count, expected_rows);
}

bool survey_run(struct survey *survey, struct error *err)
{
    static const struct team_ops ops = {.chunk = survey_chunk};
    struct part **parts = mem_alloc(survey->pairing_count + 1, sizeof(struct part *));
    for (size_t i = 0; i < survey->pairing_count; i++)
        parts[i] = &survey->pairings[i].part;
    begin_status(survey);
    struct team *team = team_new(survey->job->spec, &ops, survey);
    team_lend(team, survey->job->source, survey->job->target);
    team_add(team, parts, survey->pairing_count);
    bool ok = true;
    while (ok && !team_is_idle(team))
        ok = stop_check(err) && team_wait(team, 100, err);
    team_free(team);
    free(parts);
    status_begin(STATUS_IDLE, 0, 0);
    return ok;
}

bool survey_run_at(struct survey *survey, void *reader, struct error *err)
{
    const struct spec *spec = survey->job->spec;
    struct pace pace = {spec};
    struct hand hand = {
        .spec = spec, survey, &pace, .source = reader, survey->job->target, {&spec->stage}};
    bool ok = true;
    begin_status(survey);
    for (int is_transactional = 0; is_transactional < 2; is_transactional++) { /* See scan_ops. */
        for (struct pairing *pairing = survey->pairings;
             ok && pairing < survey->pairings + survey->pairing_count; pairing++) {
            if (pairing->part.info.transactional != is_transactional)
                continue;
            ok = compare_stretch(&hand, pairing, (struct key_range){0}, true, err);
            status_end_table(pairing->part.rows, pairing->part.info.rows);
        }
    }
    stage_pass_free(&hand.pass);
    status_begin(STATUS_IDLE, 0, 0);
    return ok;
}

bool survey_visit(struct survey *survey,
                  bool (*visit)(void *context, const struct suspect *suspect, struct error *err),
                  void *context, struct error *err)
{
    struct arena arena = {0};
    bool ok = true;
    for (uint64_t offset = 0; ok && offset < spill_size(&survey->suspects); arena_reset(&arena)) {
        const uint8_t *head = spill_read(&survey->suspects, offset, 4, err);
        struct cursor cur = cursor_over(head, 4);
        size_t len = cursor_le(&cur, 4);
        const uint8_t *record = head ? spill_read(&survey->suspects, offset + 4, len, err) : NULL;
        ok = record != NULL;
        if (!ok)
            break;
        offset += 4 + len;
        cur = cursor_over(record, len);
        struct suspect suspect = {&survey->pairings[cursor_varint(&cur)]};
        size_t spot_number = cursor_varint(&cur);
        suspect.spot = spot_number ? &survey->spots[spot_number - 1] : NULL;
        suspect.difference = difference_restore(&cur, &suspect.pairing->tables, &arena);
        ok = visit(context, &suspect, err);
    }
    arena_free(&arena);
    return ok;
}

static bool count(void *context, const struct suspect *suspect, struct error *err)
{
    (void)context;
    (void)err;
    verdict_count(suspect->pairing->verdict, suspect->pairing->tables.binding->table,
                  &suspect->difference);
    return true;
}

bool survey_count(struct survey *survey, struct error *err)
{
    return survey_visit(survey, count, NULL, err);
}
