#include "engine/parallel/crew.h"

#include "base/thread.h"

enum {
    FEWEST_ROWS = 100, /* For a part: fewer would not repay its commit. */
    FEWEST_WAVE_ROWS = 2000,
};

struct worker {
    struct job *job;
    void *conn;
    struct writer writer;
    struct progress progress; /* Only for its transactions. */
    struct applier applier;
    pthread_t thread;
    /* Its part of the wave. */
    struct span *spans;
    size_t span_count;
    struct buf units;
    const char *until;
    bool done;
    struct error err;
};

struct unit {
    uint64_t name;
    size_t first, end; /* Into the wave's pieces. */
};

/* Transactions of a round that are divided together. Their rows are cut where a unit ends. */
struct wave {
    struct span *pieces;
    size_t piece_count;
    struct unit *units;
    size_t unit_count;
    size_t end_span, end_change; /* Where the rest of the round begins. */
};

void crew_free(struct crew *crew)
{
    for (struct worker *worker = crew->workers; worker < crew->workers + crew->worker_count;
         worker++) {
        applier_free(&worker->applier);
        writer_free(&worker->writer);
        worker->job->to->disconnect(worker->conn);
        buf_free(&worker->units);
        free(worker->spans);
    }
    free(crew->workers);
    matrix_free(&crew->matrix);
    map_free(&crew->names.row_counts);
    ledger_free(&crew->ledger);
}

static bool hire(struct crew *crew, struct error *err)
{
    struct job *job = crew->lead->job;
    crew->worker_count = job->spec->workers;
    crew->workers = mem_alloc(crew->worker_count, sizeof *crew->workers);
    for (unsigned i = 0; i < crew->worker_count; i++) {
        struct worker *worker = &crew->workers[i];
        worker->job = job;
        worker->progress = progress_for_worker(&job->progress, &worker->writer, i + 1);
        worker->applier = (struct applier){job, &worker->progress};
    }
    return progress_add_workers(&job->progress, 0, job->spec->workers, err);
}

static bool connect_worker(struct worker *worker)
{
    const struct job *job = worker->job;
    if (worker->conn)
        return true;
    worker->conn = job->to->connect(&job->spec->target, &worker->err);
    worker->writer = (struct writer){job->to, worker->conn};
    return worker->conn && progress_fence(&worker->progress, &worker->err);
}

static void *work(void *argument)
{
    struct worker *worker = argument;
    worker->done =
        connect_worker(worker) &&
        applier_write(&worker->applier, worker->spans, worker->span_count, &worker->err) &&
        ledger_commit_part(&worker->progress, &worker->units, worker->until, &worker->err);
    if (worker->done || !worker->conn)
        return NULL;
    /* The others may be waiting for its locks. */
    struct error problem;
    writer_reset(&worker->writer);
    writer_add(&worker->writer, "ROLLBACK");
    worker->progress.in_transaction = false;
    if (!writer_flush(&worker->writer, &problem) && worker->err.kind == ERROR_RETRY)
        worker->err = problem;
    return NULL;
}

static void add_span(struct span **spans, size_t *count, struct span span)
{
    struct span *last = *count ? &(*spans)[*count - 1] : NULL;
    if (last && last->changes + last->count == span.changes)
        last->count += span.count;
    else
        *ARRAY_PUSH(*spans, *count) = span;
}

static void add_row(struct crew *crew, struct wave *wave, const struct change *change)
{
    /* Numbering a transaction's rows needs all of them, and the ledger may have held some back. */
    bool splits = crew->lead->job->spec->consistency == CONSISTENCY_ROW && !crew->ledger.end_count;
    uint64_t name = splits ? unit_names_next_row(&crew->names, change->table) : crew->names.txn;
    if (!wave->unit_count || wave->units[wave->unit_count - 1].name != name) {
        *ARRAY_PUSH(wave->units, wave->unit_count) = (struct unit){name, wave->piece_count};
        *ARRAY_PUSH(wave->pieces, wave->piece_count) = (struct span){change};
        matrix_add_unit(&crew->matrix);
    }
    add_span(&wave->pieces, &wave->piece_count, (struct span){change, 1});
    wave->units[wave->unit_count - 1].end = wave->piece_count;
    matrix_add_work(&crew->matrix, 1);
}

/* The more transactions, the more are tied together: stop when a knot outgrows a worker's share. */
static bool is_tangled(const struct crew *crew)
{
    const struct matrix *matrix = &crew->matrix;
    size_t shares = size_max(crew->lead->job->spec->workers, 3);
    return matrix->work >= FEWEST_WAVE_ROWS && matrix->knot > matrix->work / shares;
}

static bool fill_wave(struct crew *crew, const struct span *spans, size_t count, struct wave *wave,
                      struct error *err)
{
    matrix_clear(&crew->matrix);
    applier_refresh(crew->lead);
    wave->piece_count = wave->unit_count = 0;
    for (wave->end_span = 0; wave->end_span < count; wave->end_span++) {
        const struct span *span = &spans[wave->end_span];
        for (wave->end_change = 0; wave->end_change < span->count; wave->end_change++) {
            const struct change *change = &span->changes[wave->end_change];
            if (change->kind == CHANGE_BEGIN && is_tangled(crew))
                return true;
            if (change->kind == CHANGE_BEGIN)
                unit_names_begin(&crew->names, change->txn);
            if (!change_is_row(change))
                continue;
            add_row(crew, wave, change);
            if (!applier_claim(crew->lead, change, &crew->matrix, err))
                return false;
        }
    }
    return true;
}

/* Where one knot has nearly everything, merging the whole round gains more than workers would. */
static size_t divide(struct crew *crew)
{
    struct matrix *matrix = &crew->matrix;
    size_t most = size_min(crew->lead->job->spec->workers, matrix->work / FEWEST_ROWS);
    size_t count = most > 1 ? matrix_divide(matrix, most) : 1;
    return matrix->work >= FEWEST_WAVE_ROWS && matrix->knot > matrix->work / 4 * 3 ? 1 : count;
}

static void hand_out(struct crew *crew, const struct wave *wave, size_t part_count,
                     const char *until)
{
    for (struct worker *worker = crew->workers; worker < crew->workers + part_count; worker++) {
        worker->span_count = worker->units.len = 0;
        worker->until = until;
    }
    for (size_t i = 0; i < wave->unit_count; i++) {
        struct worker *worker = &crew->workers[matrix_part(&crew->matrix, i)];
        buf_le(&worker->units, wave->units[i].name, 8);
        for (size_t piece = wave->units[i].first; piece < wave->units[i].end; piece++)
            add_span(&worker->spans, &worker->span_count, wave->pieces[piece]);
    }
}

/* A part that the target refused may only have been in another's way, so it is tried again alone.
 */
static bool run_parts(struct crew *crew, size_t count, struct error *err)
{
    crew->ledger.has_rows = true;
    for (size_t i = 0; i < count; i++) {
        thread_start(&crew->workers[i].thread, work, &crew->workers[i]);
    }
    for (size_t i = 0; i < count; i++)
        pthread_join(crew->workers[i].thread, NULL);
    for (struct worker *worker = crew->workers; worker < crew->workers + count; worker++) {
        crew->lead->rows += worker->done ? worker->applier.rows : 0;
        worker->applier.rows = 0;
        if (worker->done)
            continue;
        *err = worker->err;
        if (!worker->conn && !err->hint[0])
            return error_hint(err, "each of the --workers needs a connection");
        if ((err->kind != ERROR_RETRY && err->kind != ERROR_DRIFT) ||
            !applier_write(crew->lead, worker->spans, worker->span_count, err))
            return false;
    }
    return true;
}

/* Moves `*rest` and `*count` past what the workers have been given. */
static bool run_waves(struct crew *crew, struct span **rest, size_t *count, const char *until,
                      struct error *err)
{
    struct wave wave = {0};
    bool ok = true;
    /* Workers must not wait for a lock of the job's own connection, which waits for them. */
    while (ok && *count && !crew->lead->progress->in_transaction) {
        ok = fill_wave(crew, *rest, *count, &wave, err);
        size_t part_count = ok ? divide(crew) : 0;
        if (part_count < 2 || !(ok = crew->workers || hire(crew, err)))
            break;
        hand_out(crew, &wave, part_count, until);
        ok = run_parts(crew, part_count, err);
        *rest += wave.end_span;
        *count -= wave.end_span;
        if (*count)
            **rest =
                (struct span){(*rest)->changes + wave.end_change, (*rest)->count - wave.end_change};
    }
    free(wave.pieces);
    free(wave.units);
    return ok;
}

bool crew_write(struct crew *crew, struct batch *const *batches, size_t count, bool is_whole,
                struct error *err)
{
    const struct spec *spec = crew->lead->job->spec;
    struct span *spans = NULL;
    size_t span_count = 0, changes = 0;
    for (size_t i = 0; i < count; i++) {
        ledger_pick(&crew->ledger, batches[i], &spans, &span_count);
        changes += batches[i]->change_count;
    }
    struct span *rest = spans;
    uint64_t rows = crew->lead->rows;
    bool divides = is_whole && spec->consistency != CONSISTENCY_STRICT && spec->workers > 1 &&
                   changes >= 2 * FEWEST_ROWS;
    bool ok =
        (!divides || run_waves(crew, &rest, &span_count, batches[count - 1]->checkpoint, err)) &&
        applier_write(crew->lead, rest, span_count, err);
    if (ok && crew->lead->rows > rows) /* So that the checkpoint follows at once. */
        progress_begin(crew->lead->progress);
    free(spans);
    return ok;
}
