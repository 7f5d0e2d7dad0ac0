#include "engine/parallel/crew.h"

#include <pthread.h>

enum {
    FEWEST_ROWS = 100 /* For a part: fewer would not repay its commit. */
};

struct worker {
    struct job *job;
    void *conn;
    struct writer writer;
    struct progress progress; /* Only for its transactions. */
    struct applier applier;
    pthread_t thread;
    /* Its part of the round. */
    struct span *spans;
    size_t span_count;
    struct buf units;
    const char *until;
    bool done;
    struct error err;
};

struct unit {
    uint64_t name;
    size_t first, end; /* Into the round's pieces. */
};

/* A round's rows, cut where a unit ends. */
struct round {
    struct span *pieces;
    size_t piece_count;
    struct unit *units;
    size_t unit_count;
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
    return progress_add_workers(&job->progress, job->spec->workers, err);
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

static void add_row(struct crew *crew, struct round *round, const struct change *change)
{
    /* Numbering a transaction's rows needs all of them, and the ledger may have held some back. */
    bool splits = crew->lead->job->spec->consistency == CONSISTENCY_ROW && !crew->ledger.end_count;
    uint64_t name = splits ? unit_names_next_row(&crew->names, change->table) : crew->names.txn;
    if (!round->unit_count || round->units[round->unit_count - 1].name != name) {
        *ARRAY_PUSH(round->units, round->unit_count) = (struct unit){name, round->piece_count};
        *ARRAY_PUSH(round->pieces, round->piece_count) = (struct span){change};
        matrix_add_unit(&crew->matrix);
    }
    add_span(&round->pieces, &round->piece_count, (struct span){change, 1});
    round->units[round->unit_count - 1].end = round->piece_count;
    matrix_add_work(&crew->matrix, 1);
}

static bool fill_matrix(struct crew *crew, const struct span *spans, size_t count,
                        struct round *round, struct error *err)
{
    matrix_clear(&crew->matrix);
    applier_refresh(crew->lead);
    for (const struct span *span = spans; span < spans + count; span++) {
        for (const struct change *change = span->changes; change < span->changes + span->count;
             change++) {
            if (change->kind == CHANGE_BEGIN)
                unit_names_begin(&crew->names, change->txn);
            if (!change_is_row(change))
                continue;
            add_row(crew, round, change);
            if (!applier_claim(crew->lead, change, &crew->matrix, err))
                return false;
        }
    }
    return true;
}

static void hand_out(struct crew *crew, const struct round *round, size_t part_count,
                     const char *until)
{
    for (struct worker *worker = crew->workers; worker < crew->workers + part_count; worker++) {
        worker->span_count = worker->units.len = 0;
        worker->until = until;
    }
    for (size_t i = 0; i < round->unit_count; i++) {
        struct worker *worker = &crew->workers[matrix_part(&crew->matrix, i)];
        buf_le(&worker->units, round->units[i].name, 8);
        for (size_t piece = round->units[i].first; piece < round->units[i].end; piece++)
            add_span(&worker->spans, &worker->span_count, round->pieces[piece]);
    }
}

/* A part that the target refused may only have been in another's way, so it is tried again alone.
 */
static bool run_parts(struct crew *crew, size_t count, struct error *err)
{
    crew->ledger.has_rows = true;
    for (size_t i = 0; i < count; i++) {
        if (pthread_create(&crew->workers[i].thread, NULL, work, &crew->workers[i]) != 0)
            abort();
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
    applier_advance_counters(crew->lead);
    progress_begin(&crew->lead->job->progress);
    return true;
}

bool crew_write(struct crew *crew, struct batch *const *batches, size_t count, bool is_whole,
                struct error *err)
{
    const struct spec *spec = crew->lead->job->spec;
    struct span *spans = NULL;
    size_t span_count = 0, changes = 0, part_count = 1;
    for (size_t i = 0; i < count; i++) {
        ledger_pick(&crew->ledger, batches[i], &spans, &span_count);
        changes += batches[i]->change_count;
    }
    struct round round = {0};
    size_t most_parts = is_whole && spec->consistency != CONSISTENCY_STRICT
                            ? size_min(spec->workers, changes / FEWEST_ROWS)
                            : 1;
    bool ok = most_parts < 2 || fill_matrix(crew, spans, span_count, &round, err);
    if (ok && most_parts > 1)
        part_count = matrix_divide(&crew->matrix, most_parts);
    if (part_count < 2) {
        ok = ok && applier_write(crew->lead, spans, span_count, err);
    } else if ((ok = crew->workers || hire(crew, err))) {
        hand_out(crew, &round, part_count, batches[count - 1]->checkpoint);
        ok = run_parts(crew, part_count, err);
    }
    free(round.pieces);
    free(round.units);
    free(spans);
    return ok;
}
