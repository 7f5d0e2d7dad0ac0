#include "engine/verify/settle.h"

#include "engine/rows.h"

#include <xxhash.h>

struct docket_table {
    const struct spot **spots; /* Those of its suspects, */
    bool *is_blind;            /* and for each whether a gap has come after it. */
    size_t spot_count;
    /* Without a key. */
    size_t unexplained;
    bool is_explained;
    char *txn; /* The last whose rows were counted. */
};

static struct docket_table *table_of(const struct docket *docket, const struct pairing *pairing)
{
    return &docket->tables[pairing - docket->survey->pairings];
}

/* The place of the row's inquiry, or NULL if its key belongs to another docket. */
static void **find_slot(struct docket *docket, const struct pairing *pairing,
                        const struct cell *row, bool makes)
{
    struct buf *key = &docket->key;
    key->len = 0;
    buf_varint(key, (uint64_t)(pairing - docket->survey->pairings));
    compare_pack_key(key, pairing->tables.binding->table, row);
    if (docket->share_count > 1 &&
        XXH3_64bits_withSeed(key->data, key->len, 1) % docket->share_count != docket->share)
        return NULL;
    return makes || map_get(&docket->by_key, key->data, key->len)
               ? map_slot(&docket->by_key, key->data, key->len)
               : NULL;
}

static struct difference keep(struct docket *docket, const struct pairing *pairing,
                              const struct difference *difference)
{
    struct buf stored = {0};
    difference_store(&stored, &pairing->tables, difference);
    struct cursor cur =
        cursor_over(arena_copy(&docket->arena, stored.data, stored.len), stored.len);
    buf_free(&stored);
    return difference_restore(&cur, &pairing->tables, &docket->arena);
}

static struct held_row keep_row(struct docket *docket, const struct pairing *pairing,
                                const struct cell *staged)
{
    return keep(docket, pairing, &(struct difference){.source.staged = staged}).source;
}

static struct inquiry *open_inquiry(struct docket *docket, const struct suspect *suspect)
{
    struct inquiry *inquiry = arena_alloc(&docket->arena, sizeof *inquiry);
    *inquiry = (struct inquiry){*suspect, suspect->pairing->tables.binding->table};
    inquiry->suspect.difference = keep(docket, suspect->pairing, &suspect->difference);
    inquiry->key_row = difference_row(&inquiry->suspect.difference);
    return inquiry;
}

static bool admit(void *context, const struct suspect *suspect, struct error *err)
{
    (void)err;
    struct docket *docket = context;
    const struct difference *difference = &suspect->difference;
    void **slot = find_slot(docket, suspect->pairing, difference_row(difference), true);
    if (!slot)
        return true;
    struct docket_table *table = table_of(docket, suspect->pairing);
    size_t at = table->spot_count;
    while (at && table->spots[at - 1] != suspect->spot)
        at--;
    if (!at) {
        size_t count = table->spot_count;
        *ARRAY_PUSH(table->is_blind, count) = false;
        *ARRAY_PUSH(table->spots, table->spot_count) = suspect->spot;
    }
    if (*slot) { /* Two rows of the source have one key, which no change can put right. */
        verdict_count(suspect->pairing->verdict, suspect->pairing->tables.binding->table,
                      difference);
        return true;
    }
    struct inquiry *inquiry = *slot = open_inquiry(docket, suspect);
    inquiry->surplus =
        difference->target ? -(int64_t)difference->copies : (int64_t)difference->copies;
    table->unexplained++;
    return true;
}

static void on_gap(void *context, struct pairing *pairing, const struct change *change)
{
    struct docket *docket = context;
    struct docket_table *table = table_of(docket, pairing);
    for (size_t i = 0; i < table->spot_count; i++)
        table->is_blind[i] =
            table->is_blind[i] || !trail_has(&docket->trail, table->spots[i]->at, change);
}

static bool is_blind(const struct docket *docket, const struct inquiry *inquiry)
{
    const struct docket_table *table = table_of(docket, inquiry->suspect.pairing);
    for (size_t i = 0; i < table->spot_count; i++) {
        if (table->spots[i] == inquiry->suspect.spot)
            return table->is_blind[i];
    }
    return false;
}

/* The inquiry that an image of a change is about, if the change came after its place. */
static struct inquiry *find_later(struct docket *docket, const struct pairing *pairing,
                                  const struct change *change, const struct cell *image)
{
    struct arena arena = {0};
    void **slot = image
                      ? find_slot(docket, pairing,
                                  compare_hold(pairing->tables.binding, image, &arena).held, false)
                      : NULL;
    struct inquiry *inquiry = slot ? *slot : NULL;
    arena_free(&arena);
    return inquiry && !trail_has(&docket->trail, inquiry->suspect.spot->at, change) ? inquiry
                                                                                    : NULL;
}

static void count_keyless(struct docket *docket, struct pairing *pairing,
                          const struct change *change)
{
    struct docket_table *table = table_of(docket, pairing);
    const struct spot *spot = table->spots[0];
    if (trail_has(&docket->trail, spot->at, change) ||
        !trail_has(&docket->trail, spot->high, change))
        return;
    bool was_surely_read = trail_has(&docket->trail, spot->low, change);
    if (!was_surely_read && (!table->txn || strcmp(table->txn, change->txn->id) != 0))
        table->is_explained |= !table->unexplained;
    mem_replace(&table->txn, change->txn->id);
    const struct cell *images[] = {change->before, change->after};
    struct arena arena = {0};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct suspect touched = {
            pairing, spot, {compare_hold(pairing->tables.binding, images[i], &arena)}};
        table->is_blind[0] |= images[i] && !row_is_whole(change->table, images[i]);
        void **slot =
            images[i] ? find_slot(docket, pairing, touched.difference.source.held, true) : NULL;
        if (!slot)
            continue;
        struct inquiry *inquiry = *slot = *slot ? *slot : open_inquiry(docket, &touched);
        table->unexplained -= inquiry->surplus != 0;
        inquiry->surplus += i ? -1 : 1;
        table->unexplained += inquiry->surplus != 0;
        inquiry->is_doubtful |= !was_surely_read;
        if (!inquiry->suspect.difference.source.held)
            inquiry->suspect.difference.source = keep_row(docket, pairing, images[i]);
    }
    arena_free(&arena);
}

static void rewind_row(void *context, struct pairing *pairing, const struct change *change)
{
    struct docket *docket = context;
    if (!table_of(docket, pairing)->spot_count)
        return;
    if (!pairing->tables.binding->table->identity) {
        count_keyless(docket, pairing, change);
        return;
    }
    const struct cell *images[] = {change->before, change->after};
    for (size_t i = 0; i < COUNT_OF(images); i++) {
        struct inquiry *inquiry = find_later(docket, pairing, change, images[i]);
        if (!inquiry || inquiry->is_rewound)
            continue;
        inquiry->is_rewound = true;
        inquiry->is_doubtful = !i && !row_is_whole(change->table, change->before);
        inquiry->suspect.difference.source =
            i ? (struct held_row){0} : keep_row(docket, pairing, change->before);
    }
}

/* Whether the rows really differ; it leaves the difference as it was at the target's place. */
static bool stands(struct docket *docket, struct inquiry *inquiry)
{
    struct difference *difference = &inquiry->suspect.difference;
    const struct docket_table *table = table_of(docket, inquiry->suspect.pairing);
    if (inquiry->table->identity)
        return difference->source.held && difference->target
                   ? !compare_rows_equal(inquiry->table, difference->source.held,
                                         difference->target)
                   : difference->source.held || difference->target;
    if (table->is_explained || !inquiry->surplus)
        return false;
    *difference =
        inquiry->surplus > 0
            ? (struct difference){difference->source, NULL, (uint64_t)inquiry->surplus}
            : (struct difference){.target = inquiry->key_row, (uint64_t)-inquiry->surplus};
    return true;
}

static void judge(struct docket *docket)
{
    for (struct map_entry *entry = docket->by_key.entries;
         entry < docket->by_key.entries + docket->by_key.count; entry++) {
        struct inquiry *inquiry = entry->value;
        struct verdict *verdict = inquiry->suspect.pairing->verdict;
        bool is_doubtful = inquiry->is_doubtful || is_blind(docket, inquiry);
        if (!stands(docket, inquiry) && !(inquiry->table->identity && inquiry->is_doubtful)) {
            entry->value = NULL;
        } else if (is_doubtful) {
            docket->key.len = 0;
            compare_pack_key(&docket->key, inquiry->table, inquiry->key_row);
            *map_slot(&verdict->doubts, buf_text(&docket->key), docket->key.len) = verdict;
            verdict->undecided++;
            entry->value = NULL;
        } else {
            verdict_count(verdict, inquiry->table, &inquiry->suspect.difference);
        }
    }
}

static void docket_free(struct docket *docket)
{
    for (size_t i = 0; i < docket->survey->pairing_count; i++) {
        free(docket->tables[i].spots);
        free(docket->tables[i].is_blind);
        free(docket->tables[i].txn);
    }
    free(docket->tables);
    trail_close(&docket->trail);
    map_free(&docket->by_key);
    buf_free(&docket->key);
    arena_free(&docket->arena);
}

bool settle_all(struct survey *survey,
                bool (*decided)(void *context, struct docket *docket, struct error *err),
                void *context, struct error *err)
{
    enum {
        GROWTH = 16 /* From a stored suspect to its cells, twice, with room left for the log. */
    };
    const struct job *job = survey->job;
    if (!spill_size(&survey->suspects))
        return true;
    char *end = job->from->scan->visible(job->source, err);
    bool ok = end != NULL;
    uint64_t share_count = spill_size(&survey->suspects) * GROWTH / job->spec->memory_bytes + 1;
    for (uint64_t share = 0; ok && share < share_count; share++) {
        struct docket docket = {survey, .share = share, share_count,
                                .tables = mem_alloc(survey->pairing_count, sizeof *docket.tables)};
        trail_open(&docket.trail, survey);
        ok = survey_visit(survey, admit, &docket, err) &&
             trail_follow(&docket.trail, end, &(struct trail_hooks){rewind_row, on_gap, &docket},
                          err);
        if (ok) {
            judge(&docket);
            trail_close(&docket.trail);
            trail_open(&docket.trail, survey);
            for (size_t i = 0; i < survey->pairing_count; i++) {
                for (size_t at = 0; at < docket.tables[i].spot_count; at++)
                    docket.tables[i].is_blind[at] = false;
            }
            ok = !decided || decided(context, &docket, err);
        }
        docket_free(&docket);
    }
    free(end);
    return ok;
}

/* The job makes the same changes to both sides of a table without a key, so its surplus stays. */
static void advance_row(void *context, struct pairing *pairing, const struct change *change)
{
    struct docket *docket = context;
    const struct cell *images[] = {change->before, change->after};
    for (size_t i = 0; pairing->tables.binding->table->identity && i < COUNT_OF(images); i++) {
        struct inquiry *inquiry = find_later(docket, pairing, change, images[i]);
        if (!inquiry)
            continue;
        inquiry->is_moved = true;
        inquiry->is_doubtful |= change->after && !row_is_whole(change->table, change->after);
        inquiry->suspect.difference.source =
            i ? keep_row(docket, pairing, change->after) : (struct held_row){0};
    }
}

bool settle_advance(struct docket *docket, const char *until, struct error *err)
{
    if (!trail_follow(&docket->trail, until, &(struct trail_hooks){advance_row, on_gap, docket},
                      err))
        return false;
    for (size_t i = 0; i < docket->by_key.count; i++) {
        struct inquiry *inquiry = docket->by_key.entries[i].value;
        if (inquiry)
            inquiry->is_doubtful |= is_blind(docket, inquiry);
    }
    return true;
}
