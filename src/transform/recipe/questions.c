/* What the engine asks the stage about a table of the source. */
#include "transform/recipe/recipe.h"

#include "base/log.h"

const struct table *stage_reshape(const struct stage *stage, const struct table *table)
{
    struct recipe *recipe = stage_transforms(stage) ? recipe_new(stage, table) : NULL;
    const struct table *reshaped = table_ref(recipe ? recipe->table : table);
    recipe_free(recipe);
    return reshaped;
}

const struct table *stage_table(const struct stage *stage, const struct table *table)
{
    const struct table *reshaped = stage_reshape(stage, table);
    const struct table *staged = stage_rename_table(stage, reshaped);
    table_unref(reshaped);
    return staged;
}

bool stage_has_rules(const struct stage *stage, struct name table)
{
    for (size_t i = 0; i < stage->rules.count; i++) {
        if (rule_has_table(&stage->rules.items[i], table, stage->selection.fold))
            return true;
    }
    return stage_merges_name(stage, table);
}

bool stage_merges(const struct stage *stage, const struct table *table)
{
    return stage_merges_name(stage, (struct name){table->db, table->name});
}

static struct recipe *recipe_if_ruled(const struct stage *stage, const struct table *table)
{
    return stage_has_rules(stage, (struct name){table->db, table->name}) ? recipe_new(stage, table)
                                                                         : NULL;
}

bool stage_alters_rows(const struct stage *stage, const struct table *table)
{
    struct recipe *recipe = recipe_if_ruled(stage, table);
    bool alters = recipe && (recipe->reshapes || recipe_filters(recipe));
    recipe_free(recipe);
    return alters;
}

bool stage_alters_key(const struct stage *stage, const struct table *table)
{
    struct recipe *recipe = table->identity ? recipe_if_ruled(stage, table) : NULL;
    const struct index *own = recipe ? recipe->table->identity : NULL;
    bool alters =
        recipe && (recipe->has_hooks || !own || own->part_count != table->identity->part_count);
    for (size_t i = 0; recipe && !alters && i < own->part_count; i++) {
        int at = table->identity->parts[i].column;
        alters = own->parts[i].column != at || treatment_conceals(recipe->treatments[at]) ||
                 strcmp(recipe->table->columns[at].name, table->columns[at].name) != 0;
    }
    recipe_free(recipe);
    return alters;
}

unsigned stage_operations(const struct stage *stage, const struct table *table)
{
    struct recipe *recipe = recipe_if_ruled(stage, table);
    unsigned operations = recipe ? recipe->operations : STAGE_ALL_OPERATIONS;
    recipe_free(recipe);
    return operations;
}

bool stage_check_table(const struct stage *stage, const struct table *table, struct error *err)
{
    struct recipe *recipe = stage_transforms(stage) ? recipe_new(stage, table) : NULL;
    bool ok = !recipe || !recipe->problem.kind;
    if (!ok)
        *err = recipe->problem;
    recipe_free(recipe);
    return ok || error_wrap(err, "%s.%s", table->db, table->name);
}

/* A * may be meant for what is yet to come, and a table that is left out needs no rule. */
static bool may_match_nothing(const struct stage *stage, const struct rule *rule)
{
    const struct selection *selection = &stage->selection;
    for (size_t i = 0; i < rule->tables.count; i++) {
        const struct pattern *table = &rule->tables.items[i];
        if (table->exact_name && selection_has_table(selection, table->db, table->name))
            return rule->is_pattern;
    }
    return rule->is_pattern || (rule->tables.count && !rule->column) ||
           (rule->tables.count && rule->tables.items->exact_name);
}

bool stage_check_rules(const struct stage *stage, bool only_warns, struct error *err)
{
    struct buf tables = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < stage->rules.count; i++) {
        const struct rule *rule = &stage->rules.items[i];
        if (rule->is_met)
            continue;
        tables.len = 0;
        patterns_put(&tables, &rule->tables);
        bool has_column = rule->column && rule->kind != RULE_ADD;
        error_format(err, ERROR_USAGE,
                     "--%s applies to nothing: there is no selected table%s%s%s%s",
                     rule_option(rule), tables.len ? " " : "", buf_text(&tables),
                     has_column ? " with a column " : "", has_column ? rule->column : "");
        ok = only_warns || may_match_nothing(stage, rule);
        if (ok)
            log_warn_once("%s", err->message);
    }
    buf_free(&tables);
    return ok || error_hint(err, "check the spelling; for what is yet to be created, write the "
                                 "name with a *");
}
