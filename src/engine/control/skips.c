#include "engine/control/skips.h"

#include "base/clock.h"
#include "base/log.h"
#include "model/datetime.h"

static struct name records_table(const struct job *job)
{
    return (struct name){job->spec->progress_db, OWN_PREFIX "_skipped"};
}

const char *skips_server(const struct job *job)
{
    return job->source ? job->from->describe->profile(job->source)->identity : "";
}

bool skips_add(struct job *job, const struct card *card, struct buf *said, struct error *err)
{
    const struct dialect_ops *dialect = job->to->dialect;
    const char *key = dialect->key_type, *text = dialect->text_type;
    struct name table = records_table(job);
    writer_add(&job->writer,
               "CREATE TABLE IF NOT EXISTS %t (job %s NOT NULL, epoch BIGINT NOT NULL, pos %s NOT "
               "NULL, server %s NOT NULL, asked_at %s NOT NULL, error %s NOT NULL, PRIMARY KEY "
               "(job, epoch))%s",
               table, key, text, text, key, text, dialect->table_options);
    if (!writer_flush(&job->writer, err))
        return false;
    char now[64];
    *datetime_put_rfc3339(now, clock_wall_us(), 0) = '\0';
    struct buf why = {0}; /* A message may have been cut in the middle of a character. */
    log_put_printable(&why, card->error, strlen(card->error));
    progress_begin(&job->progress);
    writer_add(&job->writer, "INSERT INTO %t VALUES (%q, %u, %q, %q, %q, %q)", table,
               job->spec->name, job->progress.epoch, card->refused_pos, card->refused_on, now,
               buf_text(&why));
    buf_free(&why);
    buf_printf(said,
               "job %s will pass over the whole transaction at %s, so the target will lack its "
               "changes\nrecorded that in %s.%s; the same command carries on\n",
               job->spec->name, card->refused_pos, table.db, table.name);
    return progress_commit(&job->progress, NULL, err);
}

bool skips_load(struct job *job, struct error *err)
{
    struct result rows = {0};
    writer_add(&job->writer, "SELECT pos FROM %t WHERE job = %q AND server = %q",
               records_table(job), job->spec->name, skips_server(job));
    bool ok = writer_query(&job->writer, &rows, err);
    for (size_t i = 0; ok && i < rows.row_count; i++)
        *map_slot(&job->skips, result_row(&rows, i)->bytes, result_row(&rows, i)->len) = job;
    arena_free(&rows.arena);
    return ok;
}

bool skips_has(const struct job *job, const struct txn *txn)
{
    return job->skips.count && txn && txn->pos && map_get(&job->skips, txn->pos, strlen(txn->pos));
}

void skips_filter(const struct job *job, struct batch *batch)
{
    if (!job->skips.count)
        return;
    size_t kept = 0;
    const struct txn *txn = NULL;
    bool skipped = false;
    for (size_t i = 0; i < batch->change_count; i++) {
        const struct change *change = &batch->changes[i];
        if (change->txn != txn)
            skipped = skips_has(job, txn = change->txn);
        if (skipped && change->kind == CHANGE_BEGIN)
            log_warn("%s: passing over this transaction, as job skip asked", change->txn->pos);
        if (!skipped || !change_is_row(change))
            batch->changes[kept++] = *change;
    }
    batch->change_count = kept;
}
