#include "engine/cutover/record.h"

#include "base/clock.h"
#include "base/log.h"

/* A sealed slot is this far below its epoch, and a switched one twice as far. */
#define SEAL ((uint64_t)1 << 40)
#define OWN(table) ((struct name){job->progress.db, OWN_PREFIX "_" table})

enum {
    AWAIT_POLL_MS = 100
};

void switch_free(struct switch_record *record)
{
    buf_free(&record->saved[0]);
    buf_free(&record->saved[1]);
    buf_free(&record->undo);
    free(record->back_from);
    *record = (struct switch_record){0};
}

static int64_t number(const struct field *field)
{
    return field->bytes ? strtoll(field->bytes, NULL, 10) : 0;
}

bool switch_load(struct job *job, struct switch_record *record, struct error *err)
{
    struct result rows = {0};
    switch_free(record);
    writer_add(&job->writer,
               "SELECT step, source_fence, target_fence, source_saved, target_saved, undo_sql, "
               "back_from, reverses FROM %t WHERE job = %q",
               OWN("cutovers"), job->progress.job);
    bool ok = writer_query(&job->writer, &rows, err);
    if (ok && rows.row_count) {
        const struct field *row = rows.fields;
        record->step = (enum switch_step)number(&row[0]);
        for (size_t i = 0; i < 2; i++) {
            record->fences[i] = (enum fence_kind)number(&row[1 + i]);
            buf_add(&record->saved[i], row[3 + i].bytes, row[3 + i].len);
        }
        buf_add(&record->undo, row[5].bytes, row[5].len);
        record->back_from = mem_strdup(row[6].bytes);
        record->reverses = number(&row[7]);
        if (record->step > SWITCH_DONE || record->fences[0] > FENCE_NONE ||
            record->fences[1] > FENCE_NONE)
            ok = error_set(err, ERROR_CORRUPT, "the target's record of the cut-over is damaged");
    }
    arena_free(&rows.arena);
    return ok;
}

static uint64_t count_seals(enum switch_step step)
{
    return step >= SWITCH_SWITCHED ? 2 : step == SWITCH_SEALED;
}

static void add_seals(struct job *job, uint64_t count)
{
    writer_add(&job->writer, "UPDATE %t SET epoch = MOD(epoch + %u, %u) - %u WHERE job = %q",
               OWN("slots"), 2 * SEAL, SEAL, count * SEAL, job->progress.job);
}

bool switch_save(struct job *job, struct switch_record *record, enum switch_step step,
                 struct error *err)
{
    struct writer *writer = &job->writer;
    const struct dialect_ops *dialect = job->to->dialect;
    const char *blob = dialect->blob_type;
    if (record->step == SWITCH_NONE)
        writer_add(writer,
                   "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL PRIMARY KEY, step INT NOT NULL, "
                   "source_fence INT, target_fence INT, source_saved %s, target_saved %s, undo_sql "
                   "%s, back_from %s, reverses INT)%s",
                   OWN("cutovers"), dialect->key_type, blob, blob, blob, dialect->text_type,
                   dialect->table_options);
    writer_add(writer, "BEGIN");
    if (count_seals(step) != count_seals(record->step))
        add_seals(job, count_seals(step));
    writer_add(writer, "DELETE FROM %t WHERE job = %q", OWN("cutovers"), job->progress.job);
    writer_add(writer, "INSERT INTO %t VALUES (%q, %u, %u, %u, %b, %b, %b, %q, %u)",
               OWN("cutovers"), job->progress.job, (uint64_t)step, (uint64_t)record->fences[0],
               (uint64_t)record->fences[1], &record->saved[0], &record->saved[1], &record->undo,
               record->back_from, (uint64_t)record->reverses);
    /* Sent alone, so that a server which had to wait cannot commit for a client that gave up. */
    if (!writer_flush(writer, err))
        return false;
    writer_add(writer, "COMMIT");
    if (!writer_flush(writer, err))
        return false;
    record->step = step;
    return true;
}

static bool refuse(const struct job *job, enum switch_step step, struct error *err)
{
    if (step < SWITCH_DONE) {
        error_format(err, ERROR_FENCED, "job %s is in the middle of a cut-over", job->progress.job);
        return error_hint(err, "if dbweir cutover is not running, run it again");
    }
    error_format(err, ERROR_FENCED,
                 "job %s has been cut over: its target takes the writes, which the source's rows "
                 "would overwrite",
                 job->progress.job);
    return error_hint(err, "sync from the target to the source instead; dbweir cutover with the "
                           "same arguments says how");
}

static bool read_step(struct job *job, enum switch_step *step, struct error *err)
{
    struct switch_record record = {0};
    bool ok = switch_load(job, &record, err);
    *step = record.step;
    switch_free(&record);
    return ok;
}

bool switch_guard(struct job *job, struct error *err)
{
    enum switch_step step;
    return read_step(job, &step, err) && (step < SWITCH_SEALED || refuse(job, step, err));
}

bool switch_guard_removal(struct job *job, struct error *err)
{
    enum switch_step step;
    if (!read_step(job, &step, err))
        return false;
    if (step != SWITCH_DONE) /* Only the record says how to lift the fences. */
        return step == SWITCH_NONE || refuse(job, step, err);
    add_seals(job, 0);
    return writer_flush(&job->writer, err);
}

/* 0 if the job is gone. */
static bool read_slot(struct job *job, int64_t *epoch, struct error *err)
{
    struct result rows = {0};
    writer_add(&job->writer, "SELECT epoch FROM %t WHERE job = %q AND worker = 0", OWN("slots"),
               job->progress.job);
    bool ok = writer_query(&job->writer, &rows, err);
    *epoch = ok && rows.row_count ? number(rows.fields) : 0;
    arena_free(&rows.arena);
    return ok;
}

bool switch_watch(struct job *job, struct error *err)
{
    int64_t epoch;
    return read_slot(job, &epoch, err) &&
           (epoch > -(int64_t)SEAL || refuse(job, SWITCH_SWITCHED, err));
}

static enum switch_news await_end(struct job *job, struct switch_record *record, uint64_t epoch,
                                  struct error *err)
{
    for (bool is_first = true;; is_first = false) {
        int64_t slot;
        if (!read_slot(job, &slot, err) || (uint64_t)slot % SEAL != epoch ||
            !switch_load(job, record, err))
            return SWITCH_UNRELATED;
        if (record->step == SWITCH_DONE)
            return record->reverses ? SWITCH_TURN : SWITCH_END;
        if (record->step < SWITCH_SEALED && slot > 0)
            return SWITCH_GO_ON;
        if (is_first)
            log_info("waiting for dbweir cutover to end; if it is not running, run it again");
        if (!clock_sleep_ms(AWAIT_POLL_MS) && !stop_check(err))
            return SWITCH_UNRELATED;
    }
}

enum switch_news switch_await(struct spec *spec, uint64_t epoch, struct error *err)
{
    struct job job = {spec, spec->source.driver, spec->target.driver};
    struct switch_record record = {0};
    struct error failure = {0};
    enum switch_news news = job_open_target(&job, &failure)
                                ? await_end(&job, &record, epoch, &failure)
                                : SWITCH_UNRELATED;
    if (news == SWITCH_UNRELATED && (error_is_passing(&failure) || failure.kind == ERROR_STOPPED))
        *err = failure;
    if (news >= SWITCH_END)
        log_info("job %s has been cut over, and writes to %s no more", spec->name,
                 spec->target.display);
    switch_free(&record);
    job_close(&job);
    return news;
}
