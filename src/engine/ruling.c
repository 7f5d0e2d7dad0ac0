#include "engine/ruling.h"

#include "engine/ddl/merged.h"

bool ruling_check(const struct stage *stage, const struct inventory *inventory, bool resumes,
                  struct error *err)
{
    for (size_t i = 0; i < inventory->table_count; i++) {
        if (!stage_check_table(stage, inventory->tables[i].table, err))
            return false;
    }
    /* With no tables, as from a store or from files, only the rows can tell. */
    return !inventory->table_count || stage_check_rules(stage, resumes, err);
}

static bool check_shards(struct job *job, struct error *err)
{
    const struct stage *stage = &job->spec->stage;

    struct map shared = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < job->inventory.table_count; i++) {
        const struct table *table = job->inventory.tables[i].table;
        if (!stage_merges(stage, table))
            continue;
        struct name target = job_target_name(job, name_of(table));
        void **slot = map_slot_named(&shared, target.db, target.name);
        if (*slot)
            continue;
        *slot = job;
        const struct job_table *record = progress_find(&job->progress, target);
        if (!job_table_is_followed(record)) {
            const struct table *joined = merged_table(stage, &job->inventory.catalog, table, err);
            ok = joined != NULL;
            table_unref(joined);
        }
    }
    map_free(&shared);
    return ok;
}

bool ruling_check_job(struct job *job, struct error *err)
{
    struct stage *stage = &job->spec->stage;
    if (!stage_transforms(stage))
        return true;
    stage->rules.were_checked = job->progress.checkpoint && job->inventory.table_count;
    stage->rules.repeats_cascades =
        job->to && job->spec->streams &&
        !(job->source && job->from->describe->profile(job->source)->logs_cascades);
    return ruling_check(stage, &job->inventory, stage->rules.were_checked, err) &&
           (!job->to || check_shards(job, err));
}
