#include "engine/ddl/rename.h"

#include "base/log.h"
#include "engine/ddl/translated.h"

#include <xxhash.h>

/* A table that the statement moves, perhaps more than once. */
struct mover {
    struct job_table *record; /* Under its first name; NULL if it is not ours. */
    bool was_selected;
    struct name source, target; /* Where it is now. */
    enum table_state state;
    bool created;
};

struct moves {
    struct mover *movers;
    size_t mover_count;
    struct name *pairs; /* For the target: old, new, old, new... */
    size_t name_count;
    struct placed_change *changes; /* For each pair that the catalogue knows of. */
    size_t change_count;
};

static bool same_name(struct name a, struct name b)
{
    return strcmp(a.db, b.db) == 0 && strcmp(a.name, b.name) == 0;
}

static bool is_on_target(const struct mover *mover)
{
    return mover->record && (mover->state == TABLE_FOLLOWED || mover->state == TABLE_LEFT);
}

static struct mover *find_mover(struct job *job, struct moves *moves, struct name source)
{
    for (size_t i = 0; i < moves->mover_count; i++) {
        if (same_name(moves->movers[i].source, source))
            return &moves->movers[i];
    }
    struct mover *mover = ARENA_PUSH(&job->arena, moves->movers, moves->mover_count);
    struct job_table *record = job_find_table(job, source);
    *mover = (struct mover){
        record, selection_has_table(&job->spec->stage.selection, source.db, source.name), source};
    if (record) {
        mover->target = record->target;
        mover->state = record->state;
        mover->created = record->created;
    }
    return mover;
}

/* A table that leaves for a database outside the job stays in ours: that one is not ours to touch.
 */
static struct name new_target(struct job *job, const struct mover *mover, struct name source)
{
    if (selection_has_database(&job->spec->stage.selection, source.db))
        return job_target_name(job, source);
    char *text = mem_printf("%s_%s", source.db, source.name);
    struct name name = job_target_name(job, (struct name){mover->record->source.db, text});
    free(text);
    return name;
}

/* The statement's next change that moves a table between those names, or NULL. */
static const struct table_change *find_move(const struct statement *statement, size_t *at,
                                            struct name from, struct name to)
{
    while (*at < statement->change_count) {
        const struct table_change *change = &statement->changes[(*at)++];
        if (change->before && change->after && same_name(name_of(change->before), from) &&
            same_name(name_of(change->after), to))
            return change;
    }
    return NULL;
}

static void plan_moves(struct job *job, const struct statement *statement, struct moves *moves)
{
    struct mover *mover = NULL;
    size_t next_change = 0;
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == MENTION_SUBJECT)
            mover = find_mover(job, moves, mention_name(mention));
        if (mention->role != MENTION_NEW_NAME || !mover)
            continue;
        struct name from = mover->source;
        mover->source = mention_name(mention);
        struct name target = mover->record ? new_target(job, mover, mover->source) : mover->target;
        if (is_on_target(mover) && !same_name(target, mover->target)) {
            *ARENA_PUSH(&job->arena, moves->pairs, moves->name_count) = mover->target;
            *ARENA_PUSH(&job->arena, moves->pairs, moves->name_count) = target;
            const struct table_change *change =
                find_move(statement, &next_change, from, mover->source);
            if (change)
                *ARENA_PUSH(&job->arena, moves->changes, moves->change_count) =
                    (struct placed_change){change, mover->target, target};
        }
        mover->target = target;
    }
}

bool rename_reread_children(struct job *job, struct name parent, struct error *err)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&job->target_catalog, &at));) {
        bool refers = false;
        for (size_t i = 0; i < table->foreign_key_count; i++)
            refers |= same_name((struct name){table->foreign_keys[i].parent_db,
                                              table->foreign_keys[i].parent_table},
                                parent);
        table_ref(table);
        bool ok = !refers || job_reread_target(job, name_of(table), err);
        table_unref(table);
        if (!ok)
            return false;
    }
    return true;
}

struct name rename_token(struct job *job, size_t which)
{
    unsigned long long hash = XXH3_64bits(job->spec->name, strlen(job->spec->name));
    return (struct name){job->spec->progress_db,
                         arena_printf(&job->arena, OWN_PREFIX "_token_%016llx_%zu", hash, which)};
}

/* Two tables that trade names may look just as before, so a token is renamed along with them. */
static bool run_renames(struct barrier *barrier, struct moves *moves, struct error *err)
{
    struct job *job = barrier->job;
    bool needs_token = moves->name_count > 2;
    struct name tokens[2];
    for (size_t i = 0; needs_token && i < 2; i++) {
        tokens[i] = rename_token(job, i);
        *ARENA_PUSH(&job->arena, moves->pairs, moves->name_count) = tokens[i];
    }
    struct buf script = {0};
    job->to->dialect->put_renames(&script, moves->pairs, moves->name_count / 2);
    bool ok =
        (!needs_token || (barrier_run_own(barrier, "DROP TABLE IF EXISTS ", tokens[1], "", err) &&
                          barrier_run_own(barrier, "CREATE TABLE IF NOT EXISTS ", tokens[0],
                                          " (id INT PRIMARY KEY)", err))) &&
        barrier_run(barrier, &script, moves->pairs, moves->name_count, false, err) &&
        (!needs_token || barrier_run_own(barrier, "DROP TABLE IF EXISTS ", tokens[1], "", err));
    buf_free(&script);
    return ok;
}

static bool run_translated(struct barrier *barrier, const struct moves *moves, struct error *err)
{
    struct buf script = {0};
    const char *why = 2 * moves->change_count < moves->name_count
                          ? "is about a table whose definition is not known"
                          : translated_statement(barrier->job, barrier->statement, moves->changes,
                                                 moves->change_count, &script);
    bool ok = (!why || barrier->skips || barrier_recopy(barrier, why, err)) &&
              barrier_run(barrier, &script, moves->pairs, moves->name_count, false, err);
    buf_free(&script);
    return ok;
}

/* The ALTER names its new place as the source does, which suits only a name inside the job. */
static bool run_alter(struct barrier *barrier, const struct moves *moves, struct error *err)
{
    struct buf script = {0};
    const char *why = barrier_render(barrier, (struct name){0}, &script);
    struct name names[] = {moves->movers->record->target, moves->movers->target};
    bool ok = (!why || barrier->skips || barrier_recopy(barrier, why, err)) &&
              barrier_run(barrier, &script, names, COUNT_OF(names), false, err);
    buf_free(&script);
    return ok;
}

static void move_records(struct job *job, const struct moves *moves)
{
    for (size_t i = 0; i < moves->mover_count; i++) {
        if (moves->movers[i].record)
            progress_set_state(&job->progress, moves->movers[i].record, TABLE_GONE);
    }
    for (const struct mover *mover = moves->movers; mover < moves->movers + moves->mover_count;
         mover++) {
        if (!mover->record)
            continue;
        bool leaves =
            mover->state == TABLE_FOLLOWED &&
            !selection_has_table(&job->spec->stage.selection, mover->source.db, mover->source.name);
        if (leaves)
            log_warn(
                "%s.%s is not selected, so it is no longer followed; the target keeps it as %s.%s",
                mover->source.db, mover->source.name, mover->target.db, mover->target.name);
        progress_put(&job->progress, mover->target, mover->source,
                     leaves ? TABLE_LEFT : mover->state)
            ->created = mover->created;
    }
}

bool rename_tables(struct barrier *barrier, bool whole, struct error *err)
{
    struct job *job = barrier->job;
    const struct selection *selection = &job->spec->stage.selection;
    struct moves moves = {0};
    plan_moves(job, barrier->statement, &moves);
    for (const struct mover *mover = moves.movers; mover < moves.movers + moves.mover_count;
         mover++) {
        /* What has a selected name and no record is a view. */
        bool has_rows = mover->record ? mover->state == TABLE_FOLLOWED : mover->was_selected;
        if (!has_rows && !barrier->skips &&
            selection_has_table(selection, mover->source.db, mover->source.name))
            return barrier_recopy(barrier, "brings in a table whose rows the target does not have",
                                  err);
    }
    bool ok = true;
    for (size_t i = 1; ok && !barrier->skips && i < moves.name_count; i += 2)
        ok = job_ensure_database(job, moves.pairs[i].db, NULL, err);
    size_t name_count = moves.name_count;
    if (whole && moves.mover_count == 1 && moves.movers->state == TABLE_FOLLOWED &&
        selection_has_database(selection, moves.movers->source.db))
        ok = ok && run_alter(barrier, &moves, err);
    else if (name_count)
        ok = ok && (job_translates(job) ? run_translated(barrier, &moves, err)
                                        : run_renames(barrier, &moves, err));
    for (size_t i = 0; ok && i < name_count; i += 2)
        ok = rename_reread_children(job, moves.pairs[i], err);
    if (ok)
        move_records(job, &moves);
    return ok;
}
