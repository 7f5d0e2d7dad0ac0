/* Finds the rules that are for a table, and what they say of each column. */
#include "transform/recipe/recipe.h"

bool recipe_refuse(struct recipe *recipe, const char *hint, const char *format, ...)
{
    if (recipe->problem.kind)
        return false;
    va_list args;
    va_start(args, format);
    error_format(&recipe->problem, ERROR_USAGE, "%s", arena_vprintf(&recipe->arena, format, args));
    va_end(args);
    return error_hint(&recipe->problem, "%s", hint);
}

struct treatment recipe_treatment(const struct stage *stage, struct name table, const char *column)
{
    struct treatment treatment = {.name = column};
    bool has_list = false, is_listed = false, is_dropped = false;
    for (size_t i = 0; i < stage->rules.count; i++) {
        const struct rule *rule = &stage->rules.items[i];
        if (!rule->column || !rule_has_table(rule, table, stage->selection.fold))
            continue;
        has_list |= rule->kind == RULE_KEEP;
        if (!rule_has_column(rule, column))
            continue;
        is_listed |= rule->kind == RULE_KEEP;
        is_dropped |= rule->kind == RULE_DROP;
        if (rule->kind == RULE_RENAME)
            treatment.name = rule->value;
        /* A rule that names the column wins; otherwise the last that matches. */
        if ((rule->kind == RULE_MASK || rule->kind == RULE_HASH) &&
            (!treatment.fill || treatment.fill->is_pattern || !rule->is_pattern))
            treatment.fill = rule;
    }
    if (is_dropped || (has_list && !is_listed))
        treatment.name = NULL;
    return treatment;
}

static bool names_table(const struct recipe *recipe, const struct rule *rule)
{
    for (size_t i = 0; i < rule->tables.count; i++) {
        const struct pattern *pattern = &rule->tables.items[i];
        if (pattern->exact_name &&
            pattern_matches(pattern, recipe->source->db, recipe->source->name,
                            recipe->stage->selection.fold))
            return true;
    }
    return false;
}

/* A name that is mistyped or not known must not let a value through that was to be hidden. */
static void find_column(struct recipe *recipe, struct rule *rule)
{
    const struct table *source = recipe->source;
    for (size_t i = 0; i < source->column_count; i++) {
        if (source->guessed && source->columns[i].name[0] == '@')
            recipe_refuse(recipe, "give its CREATE TABLE of that time with --define FILE",
                          "--%s needs the names of its columns, which the log does not have",
                          rule_option(rule));
        if (rule_has_column(rule, source->columns[i].name))
            rule->is_met = true;
    }
    if (!rule->is_met && !rule->is_pattern && !recipe->stage->rules.were_checked &&
        names_table(recipe, rule))
        recipe_refuse(recipe, "check its spelling", "--%s: the table has no column %s",
                      rule_option(rule), rule->column);
}

static void add_condition(struct recipe *recipe, const struct rule *rule)
{
    struct error problem;
    struct condition *condition =
        condition_new(rule->condition, recipe->source, recipe->stage->rules.rounds_quotients,
                      recipe->tested, &problem);
    if (condition)
        *ARENA_PUSH(&recipe->arena, recipe->conditions, recipe->condition_count) = condition;
    else
        recipe_refuse(recipe, problem.hint, "--where: %s", problem.message);
}

static void take_rule(struct recipe *recipe, struct rule *rule, unsigned *operations)
{
    if (rule->kind == RULE_ADD && rule->filling >= FILLING_OP &&
        recipe->stage->rules.only_compares) {
        rule->is_met = true;
        return;
    }
    *ARENA_PUSH(&recipe->arena, recipe->rules, recipe->rule_count) = rule;
    if (rule->column && rule->kind != RULE_ADD)
        find_column(recipe, rule);
    else
        rule->is_met = true;
    if (rule->kind == RULE_WHERE)
        add_condition(recipe, rule);
    *operations |= rule->operations;
    recipe->has_hooks |= rule->kind == RULE_HOOK;
}

static struct cell addition_of(struct recipe *recipe, const struct rule *rule)
{
    if (rule->filling != FILLING_DB && rule->filling != FILLING_TABLE)
        return rule->constant;
    const char *name = rule->filling == FILLING_DB
                           ? recipe->source->db
                           : rules_real_name(recipe->source->name, &recipe->arena);
    return (struct cell){.bytes = name, .len = (uint32_t)strlen(name)};
}

static void treat_columns(struct recipe *recipe)
{
    const struct table *source = recipe->source;
    size_t count = source->column_count;
    recipe->treatments =
        arena_zalloc(&recipe->arena, (count + recipe->rule_count) * sizeof *recipe->treatments);
    recipe->additions =
        arena_zalloc(&recipe->arena, recipe->rule_count * sizeof *recipe->additions);
    for (size_t i = 0; i < count; i++) {
        const char *name = source->columns[i].name;
        recipe->treatments[i] =
            recipe->rule_count
                ? recipe_treatment(recipe->stage, (struct name){source->db, source->name}, name)
                : (struct treatment){.name = name};
        recipe->edits |= !recipe->treatments[i].name;
        recipe->fills |= recipe->treatments[i].fill != NULL;
    }
    for (size_t i = 0; i < recipe->rule_count; i++) {
        const struct rule *rule = recipe->rules[i];
        if (rule->kind != RULE_ADD)
            continue;
        recipe->additions[count - source->column_count] = addition_of(recipe, rule);
        recipe->treatments[count++] = (struct treatment){rule, rule->column};
        recipe->stamps |= rule->filling >= FILLING_OP;
    }
    recipe->fills |= count > source->column_count;
    recipe->edits |= recipe->fills || recipe->has_hooks;
}

struct recipe *recipe_new(const struct stage *stage, const struct table *table)
{
    struct recipe *recipe = mem_alloc(1, sizeof *recipe);
    struct name name = {table->db, table->name};
    recipe->stage = stage;
    recipe->source = table_ref(table);
    recipe->tested = arena_zalloc(&recipe->arena, table->column_count);
    recipe->merges = stage_merges_name(stage, name);
    unsigned operations = 0;
    for (size_t i = 0; !table->sequence && i < stage->rules.count; i++) {
        if (rule_has_table(&stage->rules.items[i], name, stage->selection.fold))
            take_rule(recipe, &stage->rules.items[i], &operations);
    }
    recipe->operations = operations ? operations | 1U << CHANGE_READ : STAGE_ALL_OPERATIONS;
    treat_columns(recipe);
    recipe_shape(recipe);
    return recipe;
}

void recipe_free(struct recipe *recipe)
{
    if (!recipe)
        return;
    for (size_t i = 0; i < recipe->condition_count; i++)
        condition_free(recipe->conditions[i]);
    table_unref(recipe->source);
    table_unref(recipe->middle);
    table_unref(recipe->table);
    arena_free(&recipe->arena);
    free(recipe);
}
