/* Finds the rules that are for a table, and what they say of each column. */
#include "transform/plan/plan.h"

bool plan_refuse(struct plan *plan, const char *hint, const char *format, ...)
{
    if (plan->problem.kind)
        return false;
    va_list args;
    va_start(args, format);
    error_format(&plan->problem, ERROR_USAGE, "%s", arena_vprintf(&plan->arena, format, args));
    va_end(args);
    return error_hint(&plan->problem, "%s", hint);
}

struct treatment plan_treatment(const struct stage *stage, struct name table, const char *column)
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

static bool names_table(const struct plan *plan, const struct rule *rule)
{
    for (size_t i = 0; i < rule->tables.count; i++) {
        const struct pattern *pattern = &rule->tables.items[i];
        if (pattern->exact_name && pattern_matches(pattern, plan->source->db, plan->source->name,
                                                   plan->stage->selection.fold))
            return true;
    }
    return false;
}

/* A name that is mistyped or not known must not let a value through that was to be hidden. */
static void find_column(struct plan *plan, struct rule *rule)
{
    const struct table *source = plan->source;
    for (size_t i = 0; i < source->column_count; i++) {
        if (source->guessed && source->columns[i].name[0] == '@')
            plan_refuse(plan, "give its CREATE TABLE of that time with --define FILE",
                        "--%s needs the names of its columns, which the log does not have",
                        rule_option(rule));
        if (rule_has_column(rule, source->columns[i].name))
            rule->is_met = true;
    }
    if (!rule->is_met && !rule->is_pattern && !plan->stage->rules.were_checked &&
        names_table(plan, rule))
        plan_refuse(plan, "check its spelling", "--%s: the table has no column %s",
                    rule_option(rule), rule->column);
}

static void add_condition(struct plan *plan, const struct rule *rule)
{
    struct error problem;
    struct condition *condition =
        condition_new(rule->condition, plan->source, plan->tested, &problem);
    if (condition)
        *ARENA_PUSH(&plan->arena, plan->conditions, plan->condition_count) = condition;
    else
        plan_refuse(plan, problem.hint, "--where: %s", problem.message);
}

static void take_rule(struct plan *plan, struct rule *rule, unsigned *operations)
{
    if (rule->kind == RULE_ADD && rule->filling >= FILLING_OP && plan->stage->rules.only_compares) {
        rule->is_met = true;
        return;
    }
    *ARENA_PUSH(&plan->arena, plan->rules, plan->rule_count) = rule;
    if (rule->column && rule->kind != RULE_ADD)
        find_column(plan, rule);
    else
        rule->is_met = true;
    if (rule->kind == RULE_WHERE)
        add_condition(plan, rule);
    *operations |= rule->operations;
    plan->has_hooks |= rule->kind == RULE_HOOK;
}

static struct cell addition_of(struct plan *plan, const struct rule *rule)
{
    if (rule->filling != FILLING_DB && rule->filling != FILLING_TABLE)
        return rule->constant;
    const char *name = rule->filling == FILLING_DB
                           ? plan->source->db
                           : rules_real_name(plan->source->name, &plan->arena);
    return (struct cell){.bytes = name, .len = (uint32_t)strlen(name)};
}

static void treat_columns(struct plan *plan)
{
    const struct table *source = plan->source;
    size_t count = source->column_count;
    plan->treatments =
        arena_zalloc(&plan->arena, (count + plan->rule_count) * sizeof *plan->treatments);
    plan->additions = arena_zalloc(&plan->arena, plan->rule_count * sizeof *plan->additions);
    for (size_t i = 0; i < count; i++) {
        const char *name = source->columns[i].name;
        plan->treatments[i] =
            plan->rule_count
                ? plan_treatment(plan->stage, (struct name){source->db, source->name}, name)
                : (struct treatment){.name = name};
        plan->edits |= !plan->treatments[i].name;
        plan->fills |= plan->treatments[i].fill != NULL;
    }
    for (size_t i = 0; i < plan->rule_count; i++) {
        const struct rule *rule = plan->rules[i];
        if (rule->kind != RULE_ADD)
            continue;
        plan->additions[count - source->column_count] = addition_of(plan, rule);
        plan->treatments[count++] = (struct treatment){rule, rule->column};
        plan->stamps |= rule->filling >= FILLING_OP;
    }
    plan->fills |= count > source->column_count;
    plan->edits |= plan->fills || plan->has_hooks;
}

struct plan *plan_new(const struct stage *stage, const struct table *table)
{
    struct plan *plan = mem_alloc(1, sizeof *plan);
    struct name name = {table->db, table->name};
    plan->stage = stage;
    plan->source = table_ref(table);
    plan->tested = arena_zalloc(&plan->arena, table->column_count);
    plan->merges = stage_merges_name(stage, name);
    unsigned operations = 0;
    for (size_t i = 0; !table->sequence && i < stage->rules.count; i++) {
        if (rule_has_table(&stage->rules.items[i], name, stage->selection.fold))
            take_rule(plan, &stage->rules.items[i], &operations);
    }
    plan->operations = operations ? operations | 1U << CHANGE_READ : STAGE_ALL_OPERATIONS;
    treat_columns(plan);
    plan_shape(plan);
    return plan;
}

void plan_free(struct plan *plan)
{
    if (!plan)
        return;
    for (size_t i = 0; i < plan->condition_count; i++)
        condition_free(plan->conditions[i]);
    table_unref(plan->source);
    table_unref(plan->middle);
    table_unref(plan->table);
    arena_free(&plan->arena);
    free(plan);
}
