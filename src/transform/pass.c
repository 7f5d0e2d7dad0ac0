/* One thread's use of a stage: batches, change by change. */
#include "transform/stage.h"

#include "transform/recipe/recipe.h"

enum {
    MOST_CACHED_TABLES = 50000
};

/* For one version of a table. */
struct passage {
    struct recipe *recipe; /* NULL if its rows pass as they are. */
    const struct table *table;
};

static void forget_tables(struct stage_pass *pass)
{
    for (size_t i = 0; i < pass->tables.count; i++) {
        struct passage *passage = pass->tables.entries[i].value;
        if (!passage)
            continue;
        recipe_free(passage->recipe);
        table_unref(passage->table);
        free(passage);
    }
    map_clear(&pass->tables);
    map_clear(&pass->shared);
}

/* Shards that are alike get the very same table, so that a target takes their rows together. */
static const struct table *share(struct stage_pass *pass, const struct table *table)
{
    struct table *bare = table_clone(table);
    struct buf packed = {0};
    bare->id = 0;
    for (size_t i = 0; i < bare->column_count; i++)
        bare->columns[i].id = 0;
    table_pack(bare, &packed);
    void **slot = map_slot(&pass->shared, packed.data, packed.len);
    if (!*slot)
        *slot = (void *)table;
    const struct table *shared = table_ref(*slot);
    buf_free(&packed);
    table_unref(bare);
    table_unref(table);
    return shared;
}

static struct passage *find_passage(struct stage_pass *pass, const struct table *table,
                                    struct error *err)
{
    void **slot = map_slot(&pass->tables, &table->serial, sizeof table->serial);
    if (*slot)
        return *slot;
    struct recipe *recipe = stage_transforms(pass->stage) ? recipe_new(pass->stage, table) : NULL;
    if (recipe && recipe->problem.kind) {
        *err = recipe->problem;
        recipe_free(recipe);
        return NULL;
    }
    struct passage *passage = *slot = mem_alloc(1, sizeof *passage);
    passage->table = stage_rename_table(pass->stage, recipe ? recipe->table : table);
    if (recipe && recipe->merges)
        passage->table = share(pass, passage->table);
    if (recipe && (recipe->edits || recipe_filters(recipe)))
        passage->recipe = recipe;
    else
        recipe_free(recipe);
    if (passage->recipe && !pass->runner) {
        pass->runner = mem_alloc(1, sizeof *pass->runner);
        pass->runner->concealer.rules = &pass->stage->rules;
    }
    return passage;
}

static bool pass_statement(const struct stage *stage, struct batch *batch, struct change *change,
                           struct error *err)
{
    struct statement **place = batch->statements;
    while (*place != change->statement)
        place++;
    bool ok = stage_statement(stage, place, err);
    change->statement = *place;
    return ok || error_wrap(err, "%s", change->txn->pos);
}

static bool say_where(const struct change *change, struct error *err)
{
    bool has_pos = change->txn && change->txn->pos;
    if (err->kind == ERROR_USAGE) /* The job has begun. */
        err->kind = ERROR_CONFIG;
    return error_wrap(err, "%s%s%s.%s", has_pos ? change->txn->pos : "", has_pos ? ": " : "",
                      change->table->db, change->table->name);
}

/* A row that is dropped loses its table. */
static bool pass_changes(struct stage_pass *pass, struct batch *batch, struct error *err)
{
    const struct stage *stage = pass->stage;
    const struct table *last = NULL;
    const struct passage *passage = NULL;
    for (size_t i = 0; i < batch->change_count; i++) {
        struct change *change = &batch->changes[i];
        if (change->statement && !pass_statement(stage, batch, change, err))
            return false;
        if (!change->table)
            continue;
        if (change->table != last) {
            last = change->table;
            passage = find_passage(pass, last, err);
            if (!passage)
                return say_where(change, err);
            batch_hold(batch, passage->table);
        }
        bool is_row = change_is_row(change);
        bool keeps = !is_row || !stage->key.count || row_key_matches(&stage->key, change);
        if (is_row && keeps && passage->recipe &&
            !recipe_run(passage->recipe, pass->runner, change, &batch->arena, &keeps, err))
            return say_where(change, err);
        change->table = keeps ? passage->table : NULL;
    }
    return true;
}

bool stage_run(struct stage_pass *pass, struct batch *batch, struct error *err)
{
    const struct stage *stage = pass->stage;
    if (!stage->key.count && !stage_transforms(stage) && !stage_renames(stage))
        return true;
    if (pass->tables.count > MOST_CACHED_TABLES)
        forget_tables(pass);
    if (!pass_changes(pass, batch, err))
        return false;
    if (stage->key.count || rules_have(&stage->rules, RULE_WHERE) ||
        rules_have(&stage->rules, RULE_OPERATIONS) || rules_have(&stage->rules, RULE_HOOK))
        sieve_run(&pass->sieve, batch);
    return true;
}

void stage_pass_free(struct stage_pass *pass)
{
    forget_tables(pass);
    map_free(&pass->tables);
    map_free(&pass->shared);
    if (pass->runner)
        recipe_runner_free(pass->runner);
    free(pass->runner);
}
