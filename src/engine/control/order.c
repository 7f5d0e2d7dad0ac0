#include "engine/control/order.h"

#include "engine/control/skips.h"
#include "engine/cutover/record.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/rename.h"
#include "engine/ddl/translated.h"
#include "engine/publish/publish.h"

const char *const order_names[ORDER_COUNT] = {"pause", "resume", "recopy", "add",
                                              "skip",  "reset",  "remove", "status"};

static bool is_own(const char *name)
{
    return strncmp(name, OWN_PREFIX, strlen(OWN_PREFIX)) == 0;
}

static struct name jobs_table(const struct job *job)
{
    return (struct name){job->spec->progress_db, OWN_PREFIX "_jobs"};
}

static bool check_has_rows(const struct spec *spec, struct error *err)
{
    return (!spec->source.path_count && !spec->source.store) ||
           error_set(err, ERROR_USAGE, "job %s reads %s, which has no rows to copy", spec->name,
                     spec->source.display);
}

static bool recopy(struct job *job, const char *list, struct buf *said, struct error *err)
{
    const struct spec *spec = job->spec;
    struct patterns patterns = {0};
    bool ok = check_has_rows(spec, err) && patterns_parse(&patterns, list, spec->source.db, err);
    for (size_t i = 0; ok && i < patterns.count; i++) {
        const struct pattern *pattern = &patterns.items[i];
        size_t matches = 0;
        for (size_t at = 0; at < job->progress.tables.count; at++) {
            struct job_table *table = job->progress.tables.entries[at].value;
            if ((table->state != TABLE_FOLLOWED && !job_table_is_copied(table)) ||
                !merged_matches(job, table, &(struct patterns){patterns.items + i, 1}))
                continue;
            matches++;
            if (!table->dirty)
                buf_printf(said, "%s.%s will be emptied on the target and copied again\n",
                           table->target.db, table->target.name);
            job_unfollow(job, table);
        }
        if (!matches) {
            error_format(err, ERROR_USAGE, "job %s follows no table like %s.%s", spec->name,
                         pattern->db, pattern->name);
            ok =
                error_hint(err, "name the tables as the source does; `dbweir job add` adds others");
        }
    }
    patterns_free(&patterns);
    return ok && progress_commit(&job->progress, NULL, err);
}

char *order_widen(const struct job *job, const char *list, struct error *err)
{
    const struct spec *spec = job->spec;
    const struct selection databases = {spec->stage.selection.include,
                                        .fold = spec->stage.selection.fold};
    struct patterns patterns = {0};
    bool ok = check_has_rows(spec, err) &&
              (!job->progress.added || patterns_parse(&patterns, job->progress.added, NULL, err)) &&
              patterns_parse(&patterns, list, spec->source.db, err);
    for (size_t i = 0; ok && i < patterns.count; i++) {
        if (patterns.items[i].exact_db && selection_has_database(&databases, patterns.items[i].db))
            continue;
        error_format(err, ERROR_USAGE, "%s.%s is not in one of the databases of job %s",
                     patterns.items[i].db, patterns.items[i].name, spec->name);
        ok = error_hint(err, "name its database, or start another job for it");
    }
    if (ok && stage_may_merge(&spec->stage, &patterns))
        ok = error_set(err, ERROR_USAGE, "job %s cannot add a table that its --merge names",
                       spec->name);
    struct buf text = {0};
    if (ok)
        patterns_put(&text, &patterns);
    patterns_free(&patterns);
    return ok ? buf_take(&text) : NULL;
}

static bool add(struct job *job, const char *list, struct buf *said, struct error *err)
{
    char *added = order_widen(job, list, err);
    if (!added)
        return false;
    progress_begin(&job->progress);
    writer_add(&job->writer, "UPDATE %t SET added = %q WHERE job = %q", jobs_table(job), added,
               job->spec->name);
    free(added);
    job_unfollow(job, NULL);
    buf_printf(said, "job %s will copy and follow %s too\n", job->spec->name, list);
    return progress_commit(&job->progress, NULL, err);
}

/* Each of our tables that has rows for several jobs says whose in a column `job`. */
static bool list_shared_tables(struct job *job, struct result *names, struct error *err)
{
    writer_add(&job->writer,
               "SELECT table_name FROM information_schema.columns WHERE table_schema = %q AND "
               "column_name = 'job'",
               job->spec->progress_db);
    return writer_query(&job->writer, names, err);
}

/* With `keeps_tables`, the job stays, with its owner and the record of which tables are its own. */
static bool delete_rows(struct job *job, bool keeps_tables, struct error *err)
{
    static const char *const kept[] = {OWN_PREFIX "_jobs", OWN_PREFIX "_slots",
                                       OWN_PREFIX "_tables"};
    struct result names = {0};
    bool ok = list_shared_tables(job, &names, err);
    if (ok)
        progress_begin(&job->progress);
    for (size_t i = 0; ok && i < names.row_count; i++) {
        const char *name = result_row(&names, i)->bytes;
        bool goes = is_own(name);
        for (size_t k = 0; keeps_tables && k < COUNT_OF(kept); k++)
            goes &= strcmp(name, kept[k]) != 0;
        if (goes)
            writer_add(&job->writer, "DELETE FROM %t WHERE job = %q",
                       (struct name){job->spec->progress_db, name}, job->spec->name);
    }
    arena_free(&names.arena);
    return ok;
}

static bool reset(struct job *job, struct buf *said, struct error *err)
{
    struct progress *progress = &job->progress;
    bool copies = job->spec->copies;
    if (!delete_rows(job, copies, err))
        return false;
    size_t count = 0;
    if (copies) {
        writer_add(&job->writer,
                   "UPDATE %t SET checkpoint = NULL, ledger_seq = NULL WHERE job = %q",
                   jobs_table(job), job->spec->name);
        mem_replace(&progress->intent.txn, NULL);
        mem_replace(&progress->intent.fingerprint, NULL);
        progress->adopts = false;
        job_unfollow(job, NULL);
    }
    for (size_t i = 0; copies && i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED || table->state == TABLE_LOADING)
            job_unfollow(job, table);
        count += table->state == TABLE_COPYING;
    }
    buf_printf(said, "job %s has forgotten its progress; ", job->spec->name);
    if (copies)
        buf_printf(said, "the same command will empty its %zu %s on the target and copy afresh\n",
                   count, count == 1 ? "table" : "tables");
    else
        buf_str(said, "the target keeps its rows, and sync starts afresh at --from\n");
    return progress_commit(progress, NULL, err);
}

/* A database that the user named may be theirs, whatever it seems to hold. */
static bool drop_own_tables(struct job *job, struct buf *said, struct error *err)
{
    struct writer *writer = &job->writer;
    const char *db = job->spec->progress_db;
    struct result names = {0};
    writer_add(writer,
               "SELECT table_name FROM information_schema.tables WHERE table_schema = %q UNION ALL "
               "SELECT '' FROM information_schema.routines WHERE routine_schema = %q",
               db, db);
    bool ok = writer_query(writer, &names, err), drops_db = is_own(db);
    /* The table of jobs goes first: a job that finds none makes all that is missing. */
    writer_add(writer, "DROP TABLE IF EXISTS %t", jobs_table(job));
    for (size_t i = 0; ok && i < names.row_count; i++) {
        const char *name = result_row(&names, i)->bytes;
        drops_db &= is_own(name);
        if (is_own(name))
            writer_add(writer, "DROP TABLE IF EXISTS %t", (struct name){db, name});
    }
    arena_free(&names.arena);
    if (drops_db)
        writer_add(writer, "%s%t", job->to->dialect->drop_database, (struct name){db});
    buf_printf(said,
               drops_db ? "dropped %s, which no other job used\n"
                        : "dropped the progress tables, which no other job used, and kept %s\n",
               db);
    return ok && writer_flush(writer, err);
}

static bool remove_job(struct job *job, struct buf *said, struct error *err)
{
    struct writer *writer = &job->writer;
    const struct spec *spec = job->spec;
    if (job->progress.exists) {
        for (size_t i = 0; i < 2; i++)
            writer_add(writer, "DROP TABLE IF EXISTS %t", rename_token(job, i));
        if (!writer_flush(writer, err) || !delete_rows(job, false, err) ||
            !progress_commit(&job->progress, NULL, err))
            return false;
        buf_printf(said, "deleted the records of job %s from %s; the tables that it wrote stay\n",
                   spec->name, spec->target.display);
    }
    struct result others = {0};
    writer_add(writer, "SELECT COUNT(*) FROM %t", jobs_table(job));
    bool ok = writer_query(writer, &others, err);
    if (ok && others.row_count && strcmp(others.fields->bytes, "0") == 0)
        ok = drop_own_tables(job, said, err);
    else if (ok && others.row_count)
        buf_printf(said, "kept the progress tables in %s, which other jobs use\n",
                   spec->progress_db);
    arena_free(&others.arena);
    return ok;
}

static bool carry_out(struct job *job, uint64_t epoch, const struct card *card, struct order order,
                      struct buf *said, struct error *err)
{
    const struct spec *spec = job->spec;
    struct progress *progress = &job->progress;
    if (!progress_load(progress, err))
        return false;
    bool is_ours = progress->exists && stage_has_names_of(&spec->stage, progress->mapping);
    if (is_ours && !(order.kind == ORDER_REMOVE ? switch_guard_removal : switch_guard)(job, err))
        return false;
    char *mapping = mem_strdup(progress->mapping);
    bool ok = !is_ours || progress_claim(progress, mapping, epoch, err);
    free(mapping);
    if (!ok)
        return false;
    if (!is_ours) {
        error_format(err, ERROR_CONFIG,
                     progress->exists
                         ? "the job %s on %s has other tables or names, and is left as it is"
                         : "job %s has no progress on %s",
                     spec->name, spec->target.display);
        if (!order_ends_job(order.kind))
            return false;
        buf_printf(said, "%s\n", err->message);
        return progress->exists || order.kind == ORDER_RESET || remove_job(job, said, err);
    }
    if (order.kind == ORDER_RECOPY)
        return recopy(job, order.tables, said, err);
    if (order.kind == ORDER_ADD)
        return add(job, order.tables, said, err);
    if (order.kind == ORDER_SKIP)
        return skips_add(job, card, said, err);
    if (order.kind == ORDER_RESET)
        return reset(job, said, err);
    if (job_translates(job) && (card->stage == JOB_FAILED || card->stage == JOB_KILLED))
        buf_str(said, "its last run was cut short, so its tables may lack their foreign keys\n");
    return remove_job(job, said, err);
}

bool order_carry_out(struct spec *spec, uint64_t epoch, const struct card *card, struct order order,
                     struct buf *said, struct error *err)
{
    if (spec_publishes(spec))
        return publish_order(spec, order, said, err);
    struct job job = {spec, spec->source.driver, spec->target.driver};
    bool ok = job_open_target(&job, err) && carry_out(&job, epoch, card, order, said, err);
    job_close(&job);
    return ok;
}
