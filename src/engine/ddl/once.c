/* The steps that a statement becomes on the target. */
#include "engine/ddl/barrier.h"
#include "engine/ddl/translated.h"

#include "base/log.h"
#include "engine/loop/tag.h"

#include <xxhash.h>

static char *take_fingerprint(struct job *job, const struct name *names, size_t count,
                              bool with_rows, struct error *err)
{
    struct buf text = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = job->to->session->fingerprint(job->target, names[i], with_rows && i + 1 == count,
                                           &text, err);
    XXH128_hash_t hash = XXH3_128bits(buf_text(&text), text.len);
    buf_free(&text);
    return ok ? mem_printf("%016llx%016llx", (unsigned long long)hash.high64,
                           (unsigned long long)hash.low64)
              : NULL;
}

static bool announce(struct barrier *barrier, uint64_t step, const char *fingerprint,
                     struct error *err)
{
    struct progress *progress = &barrier->job->progress;
    mem_replace(&progress->intent.txn, barrier->txn->id);
    mem_replace(&progress->intent.fingerprint, fingerprint);
    progress->intent.step = step;
    progress->header_dirty = true;
    return progress_commit(progress, NULL, err);
}

static bool run_announced(struct barrier *barrier, uint64_t step, const struct buf *script,
                          const char *fingerprint, struct error *err)
{
    struct job *job = barrier->job;
    if (!fingerprint) /* It commits with the checkpoint, or not at all. */
        progress_begin(&job->progress);
    if (fingerprint ? !announce(barrier, step, fingerprint, err) : !writer_flush(&job->writer, err))
        return false;
    if (job->to->session->run_ddl(job->target, script, err))
        return true;
    if (err->kind == ERROR_TRANSIENT)
        return false;
    /* It is known not to have run, so that a change made by hand will not be taken for it. */
    struct error unheard;
    if (fingerprint)
        announce(barrier, step, NULL, &unheard);
    if (err->kind != ERROR_RETRY)
        error_advise(
            err,
            "put that right on the target and run the same command again; or run the statement "
            "there by hand and pass it with --on-ddl skip; or have migrate --recopy the table");
    return error_wrap(err, "%s: the target refused \"%.*s\"", barrier->txn->pos, SHOWN_SQL_BYTES,
                      barrier->statement->sql);
}

bool barrier_run(struct barrier *barrier, const struct buf *script, const struct name *names,
                 size_t count, bool with_rows, struct error *err)
{
    struct job *job = barrier->job;
    const struct intent *intent = &job->progress.intent;
    uint64_t step = barrier->step++;
    bool resumed = intent->txn && strcmp(intent->txn, barrier->txn->id) == 0;
    bool ok = true;
    if (!job->to->session->fingerprint) {
        ok = barrier->skips || !script->len || run_announced(barrier, step, script, NULL, err);
    } else if (!barrier->skips && !(resumed && intent->step > step)) {
        char *fingerprint = take_fingerprint(job, names, count, with_rows, err);
        bool ran = fingerprint && resumed && intent->step == step && intent->fingerprint &&
                   strcmp(intent->fingerprint, fingerprint) != 0;
        struct buf tagged = {0};
        buf_add(&tagged, script->data, script->len);
        tag_pass_on(job, &tagged, barrier->statement, names, count);
        ok = fingerprint && (ran || run_announced(barrier, step, &tagged, fingerprint, err));
        buf_free(&tagged);
        free(fingerprint);
    }
    for (size_t i = 0; ok && i < count; i++)
        ok = job_reread_target(job, names[i], err);
    return ok;
}

bool barrier_run_own(struct barrier *barrier, const char *verb, struct name name, const char *rest,
                     struct error *err)
{
    struct buf script = {0};
    buf_str(&script, verb);
    barrier->job->to->dialect->put_name(&script, name);
    buf_str(&script, rest);
    bool ok = barrier_run(barrier, &script, &name, name.name ? 1 : 0, false, err);
    buf_free(&script);
    return ok;
}

bool barrier_recopy(struct barrier *barrier, const char *why, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    error_format(err, ERROR_UNSUPPORTED, "%s: \"%.*s\" %s", barrier->txn->pos, SHOWN_SQL_BYTES,
                 statement->sql, why);
    if (!job->spec->copies)
        return error_hint(err, "run migrate with the same arguments in place of sync: it copies "
                               "the table, and carries on");
    log_info("%s; copying its tables again", err->message);
    job_unfollow(job, NULL);
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        struct job_table *table =
            mention_is_changed(mention) ? job_find_table(job, mention_name(mention)) : NULL;
        if (job_table_is_followed(table))
            job_unfollow(job, table);
    }
    job->restarts = progress_commit(&job->progress, NULL, err);
    return false;
}

struct rendering {
    struct job *job;
    struct name subject;
};

static struct name rename_mention(void *context, const struct mention *mention)
{
    struct rendering *rendering = context;
    if (mention->role == MENTION_SUBJECT && rendering->subject.name)
        return rendering->subject;
    return job_target_name(rendering->job, mention_name(mention));
}

static const char *translate(struct barrier *barrier, struct name subject, struct buf *script)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    if (!statement->change_count &&
        !catalog_find(&job->progress.catalog, statement->mentions->db, statement->mentions->name))
        return "is about a table whose definition is not known";
    struct placed_change *changes = NULL;
    size_t count = 0;
    for (const struct table_change *change = statement->changes;
         change < statement->changes + statement->change_count; change++) {
        struct name source = name_of(change->before ? change->before : change->after);
        const struct job_table *record = job_find_table(job, source);
        bool is_ours = change->before ? job_table_is_followed(record)
                                      : selection_has_table(&job->spec->stage.selection, source.db,
                                                            source.name);
        if (subject.name && record && record->holds)
            *ARRAY_PUSH(changes, count) = (struct placed_change){change, subject, subject};
        else if (!subject.name && is_ours)
            *ARRAY_PUSH(changes, count) = (struct placed_change){
                change, job_target_name(job, source),
                job_target_name(job, change->after ? name_of(change->after) : source)};
    }
    const char *why = translated_statement(job, statement, changes, count, script);
    free(changes);
    return why;
}

const char *barrier_render(struct barrier *barrier, struct name subject, struct buf *script)
{
    struct job *job = barrier->job;
    if (job_translates(job))
        return translate(barrier, subject, script);
    struct renamer renamer = {rename_mention, &(struct rendering){job, subject}, &job->spec->types};
    job->to->dialect->put_ddl(job->target, script, barrier->statement, &renamer);
    return NULL;
}
