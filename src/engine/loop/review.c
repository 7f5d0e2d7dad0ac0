#include "engine/loop/review.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/conflict.h"
#include "engine/apply/expected.h"
#include "engine/loop/mark.h"
#include "engine/loop/pair.h"
#include "model/value.h"

enum {
    MOST_SUSPECTS = 1000,
    PAUSE_MS = 500,
};

enum side {
    SOURCE,
    TARGET,
};

struct suspect {
    const struct table *table; /* A reference to the target's; NULL if the key fits none. */
    struct arena arena;
    struct cell *key;
    struct buf rows[2]; /* Packed, as each side had it. */
    struct record {
        enum side side;
        uint64_t epoch, seq;
    } * records;
    size_t record_count;
};

void review_free(struct review *review)
{
    for (size_t i = 0; i < review->suspects.count; i++) {
        struct suspect *suspect = review->suspects.entries[i].value;
        table_unref(suspect->table);
        arena_free(&suspect->arena);
        buf_free(&suspect->rows[SOURCE]);
        buf_free(&suspect->rows[TARGET]);
        free(suspect->records);
        free(suspect);
    }
    map_free(&review->suspects);
    free(review->ends[SOURCE]);
    free(review->ends[TARGET]);
    *review = (struct review){.due_ms = review->due_ms};
}

static struct suspect *new_suspect(const struct table *table, const struct field *key)
{
    struct suspect *suspect = mem_alloc(1, sizeof *suspect);
    if (!table || !table->identity)
        return suspect;
    suspect->key = arena_zalloc(&suspect->arena, table->column_count * sizeof *suspect->key);
    struct cursor cur = cursor_over(arena_copy(&suspect->arena, key->bytes, key->len), key->len);
    for (size_t i = 0; i < table->identity->part_count; i++) {
        int at = table->identity->parts[i].column;
        value_unpack(&cur, &table->columns[at].type, &suspect->key[at]);
    }
    suspect->table = cur.failed || cursor_left(&cur) ? NULL : table_ref(table);
    return suspect;
}

/* The job that writes to that side, and so records its conflicts there. */
static const char *recorder(const struct job *job, int side)
{
    return job->spec->pair->names[job->spec->runs_back == (side == TARGET)];
}

static bool list(struct review *review, struct job *job, struct writer *writer, enum side side,
                 struct error *err)
{
    struct result rows = {0};
    struct buf id = {0};
    writer_add(writer,
               "SELECT db, name, open_key, epoch, seq FROM %t WHERE job = %q AND open_key IS NOT "
               "NULL",
               conflict_table(job), recorder(job, side));
    bool ok = writer_query(writer, &rows, err);
    for (size_t i = 0; ok && i < rows.row_count; i++) {
        const struct field *row = result_row(&rows, i);
        struct name name = {row[0].bytes, row[1].bytes};
        id.len = 0;
        for (size_t part = 0; part < 3; part++)
            buf_add(&id, row[part].bytes, row[part].len + 1);
        if (!pair_leaves_home(job->spec, pair_rule(job->spec, name)) ||
            (review->suspects.count == MOST_SUSPECTS &&
             !map_get(&review->suspects, id.data, id.len)))
            continue;
        void **slot = map_slot(&review->suspects, id.data, id.len);
        struct suspect *suspect = *slot ? *slot : new_suspect(job_target_table(job, name), &row[2]);
        *slot = suspect;
        *ARRAY_PUSH(suspect->records, suspect->record_count) = (struct record){
            side, strtoull(row[3].bytes, NULL, 10), strtoull(row[4].bytes, NULL, 10)};
    }
    buf_free(&id);
    arena_free(&rows.arena);
    return ok;
}

/* The source may be ahead by DDL. Then this fails with ERROR_BUSY, and the round is dropped. */
static bool read_rows(struct job *job, const struct suspect *suspect, bool locks,
                      struct batch *found, const struct cell *rows[2], struct error *err)
{
    void *conns[] = {job->source, job->target};
    const struct cell *key = suspect->key;
    for (int side = TARGET; side >= SOURCE; side--) {
        size_t at = found->change_count;
        if (!job->to->scan->look_up(conns[side], suspect->table, &key, 1, locks && side == TARGET,
                                    found, err)) {
            err->kind = side == SOURCE && !error_is_passing(err) ? ERROR_BUSY : err->kind;
            return false;
        }
        rows[side] = at < found->change_count ? found->changes[at].after : NULL;
    }
    return true;
}

static bool begin(struct review *review, struct job *job, struct writer *writers[2],
                  struct error *err)
{
    bool ok = list(review, job, writers[SOURCE], SOURCE, err) &&
              list(review, job, writers[TARGET], TARGET, err);
    for (size_t i = 0; ok && i < review->suspects.count; i++) {
        struct suspect *suspect = review->suspects.entries[i].value;
        struct batch *found = batch_new();
        const struct cell *rows[2] = {0};
        ok = !suspect->table || read_rows(job, suspect, false, found, rows, err);
        for (int side = SOURCE; ok && side <= TARGET; side++)
            expected_pack(&suspect->rows[side], suspect->table, rows[side]);
        batch_unref(found);
    }
    for (int side = SOURCE; ok && side <= TARGET; side++) {
        review->ends[side] = job->from->capture->log_end(writers[side]->conn, err);
        ok = review->ends[side] != NULL;
    }
    review->target_version = job->target_version;
    return ok;
}

static bool same_bytes(const struct buf *a, const struct buf *b)
{
    return a->len == b->len && (!a->len || memcmp(a->data, b->data, a->len) == 0);
}

static bool conclude(struct job *job, const struct suspect *suspect, bool *done, struct error *err)
{
    *done = true;
    if (!suspect->table)
        return true;
    struct batch *found = batch_new();
    const struct cell *rows[2] = {0};
    bool ok = writer_flush(&job->writer, err) && read_rows(job, suspect, true, found, rows, err);
    for (int side = SOURCE; ok && side <= TARGET; side++) {
        struct buf now = {0};
        expected_pack(&now, suspect->table, rows[side]);
        *done &= same_bytes(&now, &suspect->rows[side]);
        buf_free(&now);
    }
    if (ok && *done && !same_bytes(&suspect->rows[SOURCE], &suspect->rows[TARGET]))
        ok = conflict_repair(job, suspect->table, rows[SOURCE], rows[TARGET], err);
    batch_unref(found);
    return ok;
}

/* The source's records are closed only once the repairs have been committed. */
static bool finish(struct review *review, struct job *job, struct writer *writers[2],
                   struct error *err)
{
    char *origin = job->origin;
    job->origin = NULL;
    mark_set(job, NULL);
    progress_begin(&job->progress);
    free(job->origin);
    job->origin = origin;
    bool ok = true;
    for (size_t i = 0; ok && i < review->suspects.count; i++) {
        struct suspect *suspect = review->suspects.entries[i].value;
        bool done;
        ok = conclude(job, suspect, &done, err);
        suspect->record_count = ok && done ? suspect->record_count : 0;
    }
    if (!ok && err->kind == ERROR_BUSY) {
        struct error failure;
        if (!progress_commit(&job->progress, NULL, &failure))
            *err = failure;
    }
    for (int side = TARGET; ok && side >= SOURCE; side--) {
        for (size_t i = 0; ok && i < review->suspects.count; i++) {
            const struct suspect *suspect = review->suspects.entries[i].value;
            for (size_t at = 0; ok && at < suspect->record_count; at++) {
                const struct record *record = &suspect->records[at];
                if ((int)record->side != side)
                    continue;
                writer_add(
                    writers[side],
                    "UPDATE %t SET open_key = NULL WHERE job = %q AND epoch = %u AND seq = %u",
                    conflict_table(job), recorder(job, side), record->epoch, record->seq);
                ok = writer_flush_if_full(writers[side], err);
            }
        }
        ok = ok && (side == TARGET ? progress_commit(&job->progress, NULL, err)
                                   : writer_flush(writers[side], err));
    }
    return ok;
}

/* Also tells the other direction how far this one is. */
static bool is_drained(const struct review *review, const struct job *job, const char *reached)
{
    struct pair *pair = job->spec->pair;
    const struct capture_ops *ops = job->from->capture;
    pthread_mutex_lock(&pair->lock);
    mem_replace(&pair->reached[job->spec->runs_back], reached);
    const char *other = pair->reached[!job->spec->runs_back];
    bool drained = review->suspects.count && other && ops->contains(other, review->ends[TARGET]) &&
                   ops->contains(reached, review->ends[SOURCE]);
    pthread_mutex_unlock(&pair->lock);
    return drained;
}

bool review_step(struct review *review, struct job *job, const char *reached, struct error *err)
{
    struct pair *pair = job->spec->pair;
    bool back = job->spec->runs_back, drained = is_drained(review, job, reached);
    if (atomic_exchange(&pair->recorded[back], false) || !review->due_ms) {
        pair->doubts[0] = pair->doubts[1] = true;
        review->due_ms = review->due_ms ? review->due_ms : clock_steady_ms();
    }
    if (review->suspects.count
            ? !drained
            : clock_steady_ms() < review->due_ms || !atomic_exchange(&pair->doubts[back], false))
        return true;
    struct writer source = {job->from, job->source}, *writers[] = {&source, &job->writer};
    bool ok =
        drained ? review->target_version != job->target_version || finish(review, job, writers, err)
                : begin(review, job, writers, err);
    writer_free(&source);
    if (review->suspects.count) /* Some may stay open, and more may be waiting. */
        pair->doubts[back] = true;
    if (drained || !ok || !review->suspects.count)
        review_free(review);
    review->due_ms = clock_steady_ms() + PAUSE_MS;
    if (ok || err->kind != ERROR_BUSY)
        return ok;
    log_warn_once("cannot yet compare the rows that had conflicts: %s", err->message);
    return true;
}
