#include "engine/ddl/merged.h"

#include "engine/ddl/translated.h"
#include "model/name.h"
#include "transform/shards.h"

const struct table *merged_table(const struct stage *stage, const struct catalog *catalog,
                                 const struct table *table, struct error *err)
{
    const struct table *own = stage_reshape(stage, table);
    if (!stage_merges(stage, table))
        return own;
    struct shards others = {0};
    shards_add_others(&others, stage, catalog, name_of(table));
    const struct table *shared = shards_join(&others, own, name_of(table), err);
    shards_free(&others);
    table_unref(own);
    return shared;
}

bool merged_matches(const struct job *job, const struct job_table *record,
                    const struct patterns *patterns)
{
    const struct stage *stage = &job->spec->stage;
    bool fold = stage->selection.fold;
    bool matches = patterns_match(patterns, record->source.db, record->source.name, fold);
    if (matches || !stage_merges_name(stage, record->source))
        return matches;
    struct arena arena = {0};
    const struct table *table;
    for (size_t at = 0; !matches && (table = catalog_next(&job->progress.catalog, &at));)
        matches =
            patterns_match(patterns, table->db, table->name, fold) &&
            progress_find(&job->progress, stage_rename(stage, name_of(table), &arena)) == record;
    arena_free(&arena);
    return matches;
}

void merged_advise(const struct job *job, struct name source, struct error *err)
{
    if (err->kind == ERROR_DRIFT && strcasestr(err->message, "duplicate") &&
        stage_merges_name(&job->spec->stage, source))
        error_advise(err,
                     "if shards can have the same key, start again with --add-column "
                     "source_db=meta:db --add-column source_table=meta:table, which then join it");
}

static struct job_table *find_followed(struct job *job, struct name source)
{
    struct job_table *record = job_find_table(job, source);
    return job_table_is_followed(record) ? record : NULL;
}

static bool is_followed_shard(struct job *job, struct name source)
{
    return stage_merges_name(&job->spec->stage, source) && find_followed(job, source);
}

bool merged_is_hit(struct job *job, const struct statement *statement)
{
    bool hit = false;
    for (size_t i = 0; !hit && i < statement->mention_count; i++)
        hit = mention_is_changed(&statement->mentions[i]) &&
              is_followed_shard(job, mention_name(&statement->mentions[i]));
    for (size_t i = 0; !hit && i < statement->change_count; i++)
        hit = statement->changes[i].before &&
              is_followed_shard(job, name_of(statement->changes[i].before));
    return hit;
}

/* One shard's change, and what it makes of the shared table. */
struct step {
    const struct statement *statement;
    const struct table *before, *after; /* The shard's; no `before` if it is new. */
    struct shards others;
    const struct table *was, *is; /* The shared one. Each holds a reference. */
    struct job_table *record;
};

static bool is_in_all_others(const struct step *step, const char *column)
{
    for (size_t i = 0; i < step->others.count; i++) {
        if (table_find_column(step->others.items[i], column) < 0)
            return false;
    }
    return true;
}

static bool is_stale(const struct step *step, const char *column)
{
    const struct buf *names = &step->record->stale;
    for (size_t at = 0; at < names->len; at += strlen(names->data + at) + 1) {
        if (name_equal(names->data + at, column))
            return true;
    }
    return false;
}

static bool fills_with(const struct table *shared, const char *column, const char *filler)
{
    int at = table_find_column(shared, column);
    const char *own = at < 0 ? filler : shards_filler(&shared->columns[at]);
    return own && strcmp(own, filler) == 0;
}

/* The shard's rows have had the shared table's default, which must be what they get now. */
static bool can_add(const struct step *step, const struct column *column)
{
    const char *filler = shards_filler(column);
    return filler && !column->on_update && step->statement->fill == FILL_CONSTANT &&
           !is_stale(step, column->name) && fills_with(step->was, column->name, filler) &&
           fills_with(step->is, column->name, filler);
}

static bool can_change(const struct step *step, const struct column *was, const struct column *is)
{
    const char *filler = shards_filler(was);
    return name_equal(was->name, is->name) && shards_column_holds(is, was) &&
           was->nullable <= is->nullable && was->auto_increment >= is->auto_increment &&
           (is_in_all_others(step, is->name) ||
            (filler && !is->on_update && fills_with(step->is, is->name, filler)));
}

static bool keeps_rows_right(const struct step *step)
{
    const struct table *before = step->before, *after = step->after;
    bool ok = step->statement->fill != FILL_ARBITRARY;
    for (size_t i = 0; ok && before && i < after->column_count; i++) {
        size_t old = 0;
        while (old < before->column_count &&
               table_column_id(before, old) != table_column_id(after, i))
            old++;
        ok = old < before->column_count
                 ? can_change(step, &before->columns[old], &after->columns[i])
                 : table_find_column(before, after->columns[i].name) < 0 &&
                       can_add(step, &after->columns[i]);
    }
    return ok;
}

static void note_stale(struct job *job, const struct step *step)
{
    struct buf names = {0};
    for (size_t i = 0; i < step->is->column_count; i++) {
        const char *name = step->is->columns[i].name;
        if (is_stale(step, name) || (step->before && table_find_column(step->before, name) >= 0 &&
                                     table_find_column(step->after, name) < 0))
            buf_add(&names, name, strlen(name) + 1);
    }
    buf_free(&step->record->stale);
    step->record->stale = names;
    progress_set_state(&job->progress, step->record, TABLE_FOLLOWED);
}

static bool alter_shared(struct barrier *barrier, const struct step *step, struct error *err)
{
    struct job *job = barrier->job;
    struct statement *own = stage_define(&job->spec->stage, step->statement, step->was, step->is);
    struct buf script = {0};
    barrier->statement = own ? own : step->statement;
    const char *why = own ? barrier_render(barrier, (struct name){0}, &script)
                          : "cannot be written for the table of all shards";
    bool ok = why ? barrier_recopy(barrier, why, err)
                  : barrier_run(barrier, &script, &step->record->target, 1, false, err);
    barrier->statement = step->statement;
    if (ok)
        note_stale(job, step);
    buf_free(&script);
    statement_free(own);
    return ok;
}

/* Whether it makes one shard, or changes the definition of one that keeps its name. */
static bool is_one_step(const struct statement *statement)
{
    const struct table_change *change = statement->changes;
    if (statement->change_count != 1 || !change->after)
        return false;
    if (statement->kind == STATEMENT_CREATE_TABLE)
        return !change->before;
    return (statement->kind == STATEMENT_ALTER_TABLE || statement->kind == STATEMENT_INDEX) &&
           change->before && strcmp(change->before->db, change->after->db) == 0 &&
           strcmp(change->before->name, change->after->name) == 0;
}

static bool copy_again(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    for (size_t i = 0; job->spec->copies && i < statement->change_count; i++) {
        const struct table *before = statement->changes[i].before;
        struct job_table *record = before ? find_followed(job, name_of(before)) : NULL;
        if (record)
            job_unfollow(job, record);
    }
    return barrier_recopy(barrier, "changes one shard's part of a merged table", err);
}

bool merged_cross(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    const struct statement *statement = barrier->statement;
    if (barrier->skips || (statement->kind == STATEMENT_CREATE_TABLE && !statement->change_count &&
                           strcasestr(statement->sql, "IF NOT EXISTS")))
        return true;
    if (!is_one_step(statement))
        return copy_again(barrier, err);
    struct step step = {statement, statement->changes->before, statement->changes->after};
    struct name name = name_of(step.after);
    struct error conflict; /* The copy will report it, if it lasts. */
    step.record = find_followed(job, name);
    shards_add_others(&step.others, &job->spec->stage, &job->progress.catalog, name);
    if (step.before || step.others.count)
        step.was = shards_join(&step.others, step.before, name, &conflict);
    step.is = shards_join(&step.others, step.after, name, &conflict);
    bool ok = step.record && step.was && step.is && keeps_rows_right(&step)
                  ? alter_shared(barrier, &step, err)
                  : copy_again(barrier, err);
    table_unref(step.was);
    table_unref(step.is);
    shards_free(&step.others);
    return ok;
}
