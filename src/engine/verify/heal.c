#include "engine/verify/heal.h"

#include "base/log.h"
#include "engine/copy/tables.h"
#include "engine/ddl/translated.h"
#include "engine/parallel/ledger.h"
#include "engine/store/relay.h"
#include "engine/verify/repair.h"

static bool give_up(struct job *job, struct job_table *record, struct name source, bool may_copy,
                    struct error *err)
{
    if (may_copy) {
        log_info("%s.%s has been created, altered or dropped meanwhile, and is copied afresh",
                 source.db, source.name);
        job_unfollow(job, record);
        return true;
    }
    error_format(err, ERROR_CONFIG,
                 "%s.%s is not as job %s last knew it, so that rows alone cannot put it right",
                 source.db, source.name, job->spec->name);
    return error_hint(
        err,
        "run migrate with the job's arguments, and with --heal if the source has purged its log");
}

/* Leaves in the inventory only the tables whose rows are to be compared. */
static bool sort_out(struct job *job, bool may_copy, struct error *err)
{
    struct progress *progress = &job->progress;
    struct inventory *inventory = &job->inventory;
    bool ok = true;
    for (size_t i = 0; ok && i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table,
                           *known = catalog_find(&progress->catalog, table->db, table->name);
        struct job_table *record = job_find_table(job, name_of(table));
        if (!record || record->state != TABLE_FOLLOWED ||
            (known && !tables_are_alike(known, table)))
            ok = give_up(job, record, name_of(table), may_copy, err);
    }
    for (size_t i = 0; ok && i < progress->tables.count; i++) {
        struct job_table *record = progress->tables.entries[i].value;
        if ((record->state == TABLE_FOLLOWED || record->state == TABLE_LOADING) &&
            !catalog_find(&inventory->catalog, record->source.db, record->source.name)) {
            log_warn("the source no longer has %s.%s; it stays on the target, and is not followed",
                     record->source.db, record->source.name);
            progress_set_state(progress, record, TABLE_LEFT);
        }
    }
    if (!ok || (progress->must_copy && !job_wipe_unfollowed(job, err)))
        return false;
    size_t kept = 0;
    for (size_t i = 0; i < inventory->table_count; i++) {
        const struct job_table *record = job_find_table(job, name_of(inventory->tables[i].table));
        if (record && record->state == TABLE_FOLLOWED)
            inventory->tables[kept++] = inventory->tables[i];
    }
    inventory->table_count = kept;
    return true;
}

static bool check_all_compared(const struct verdicts *verdicts, struct error *err)
{
    for (size_t i = 0; i < verdicts->by_target.count; i++) {
        const struct verdict *verdict = verdicts_at(verdicts, i);
        if (verdict->problem) {
            error_format(err, ERROR_DRIFT, "%s cannot be repaired: %s", verdict->table,
                         verdict->problem);
            return error_hint(err, "have migrate copy it again with --recopy");
        }
    }
    return true;
}

static bool mend_all(struct job *job, void *reader, const char *snapshot, struct verdicts *verdicts,
                     struct error *err)
{
    struct survey survey = {0};
    struct repair repair = {job, -1};
    survey_plan(&survey, job, HASHING_NEVER, verdicts, NULL);
    bool ok = check_all_compared(verdicts, err) && survey_run_at(&survey, reader, err) &&
              survey_count(&survey, err) && repair_survey(&repair, &survey, err);
    for (size_t i = 0; ok && job_translates(job) && i < survey.pairing_count; i++)
        translated_add_counter(job, survey.pairings[i].sources[0]->table, 0);
    ok = repair_close(&repair, ok, err);
    survey_free(&survey);
    if (ok)
        ledger_forget(&job->progress);
    return ok && progress_replace_catalog(&job->progress, &job->inventory.catalog, err) &&
           progress_commit(&job->progress, snapshot, err);
}

bool heal_run(struct job *job, bool may_copy, struct verdicts *verdicts, struct error *err)
{
    struct inventory *inventory = &job->inventory;
    if (!job_read_inventory(job, err) || !job->from->describe->sizes(job->source, inventory, err) ||
        !sort_out(job, may_copy, err))
        return false;
    void *reader = job->from->connect(&job->spec->source, err);
    char *snapshot =
        reader ? job->from->scan->snapshot(reader, inventory->tables, inventory->table_count,
                                           job->spec->lock_timeout_s, err)
               : NULL;
    job->recopies = true; /* The store is begun again. */
    bool ok = snapshot && tables_check_inventory(job, snapshot, err) &&
              relay_capture_snapshot(job, snapshot, err) &&
              mend_all(job, reader, snapshot, verdicts, err);
    job->recopies = false;
    job->from->disconnect(reader);
    free(snapshot);
    mem_replace(&job->inventory_at, NULL); /* It has been thinned out. */
    return ok;
}
