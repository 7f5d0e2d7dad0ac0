#include "engine/verify/standing.h"

#include "base/clock.h"

enum {
    POLL_MS = 2,
    PATIENCE_MS = 60000,
};

void standing_snapshot(struct job *job, struct writer *writer)
{
    writer_add(writer, "%s", job->to->dialect->begin_snapshot);
}

bool standing_load(struct job *job, struct error *err)
{
    standing_snapshot(job, &job->writer);
    bool ok = writer_flush(&job->writer, err) && progress_load(&job->progress, err);
    writer_add(&job->writer, "COMMIT");
    return ok && writer_flush(&job->writer, err) && job_select_added(job, err);
}

bool standing_read(const struct job *job, struct writer *writer, char **checkpoint,
                   struct error *err)
{
    const char *db = job->progress.db;
    struct result place = {0};
    writer_add(writer,
               "SELECT COALESCE((SELECT checkpoint FROM %t l WHERE l.job = j.job ORDER BY seq DESC "
               "LIMIT 1), checkpoint) "
               "FROM %t j WHERE job = %q AND ddl_txn IS NULL AND NOT EXISTS (SELECT 1 FROM %t p "
               "WHERE p.job = j.job)",
               (struct name){db, OWN_PREFIX "_ledger"}, (struct name){db, OWN_PREFIX "_jobs"},
               job->progress.job, (struct name){db, OWN_PREFIX "_parts"});
    bool ok = writer_query(writer, &place, err);
    *checkpoint = ok && place.row_count ? mem_strdup(place.fields->bytes) : NULL;
    arena_free(&place.arena);
    return ok;
}

char *standing_await(struct job *job, struct writer *writer,
                     void (*begin)(struct job *job, struct writer *writer), struct error *err)
{
    for (int64_t began_ms = clock_steady_ms(); clock_steady_ms() - began_ms < PATIENCE_MS;) {
        char *checkpoint = NULL;
        begin(job, writer);
        if (!writer_flush(writer, err) || !standing_read(job, writer, &checkpoint, err) ||
            checkpoint)
            return checkpoint;
        writer_add(writer, "ROLLBACK");
        if (!writer_flush(writer, err) || (!clock_sleep_ms(POLL_MS) && !stop_check(err)))
            return NULL;
    }
    error_format(err, ERROR_BUSY, "job %s has been in the middle of a round or of DDL for a minute",
                 job->progress.job);
    error_advise(err, "see dbweir status, and verify again once it goes on");
    return NULL;
}
