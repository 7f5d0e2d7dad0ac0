#include "transform/rules.h"

#include "model/name.h"
#include "transform/conceal.h"
#include "transform/condition/condition.h"
#include "transform/rule_value.h"

#include <strings.h>
#include <xxhash.h>

static const char *const option_names[] = {
    "where", "operations", "columns", "drop-columns", "rename-column", "mask", "hash", "add-column",
};

const char *rule_option(const struct rule *rule)
{
    return rule->hook ? rule->hook->option : option_names[rule->kind];
}

/* The first of `stops` that is outside backticks, or else the end. */
static const char *find_unquoted(const char *text, const char *stops)
{
    for (bool quoted = false; *text && (quoted || !strchr(stops, *text)); text++)
        quoted ^= *text == '`';
    return text;
}

/* What comes before a colon is a list of tables unless it has what only SQL or Lua would. */
const char *rules_value(const char *text)
{
    const char *at = text;
    for (;; at++) {
        at = find_unquoted(at, ":=<>'\"()[]{}; \t\n");
        if (*at != ' ' || !(at == text || at[-1] == ',' || at[-1] == ' ' || at[1] == ':'))
            break;
    }
    return *at == ':' ? at + 1 + strspn(at + 1, " ") : text;
}

static bool read_tables(struct rule *rule, const char *text, const char *default_db,
                        struct error *err)
{
    if (rules_value(text) == text)
        return true;
    char *list = mem_strndup(text, (size_t)(find_unquoted(text, ":") - text));
    bool ok = patterns_parse(&rule->tables, list, default_db, err);
    free(list);
    return ok;
}

static struct rule *push_rule(struct rules *rules, enum rule_kind kind, const char *value)
{
    struct rule *rule = ARRAY_PUSH(rules->items, rules->count);
    rule->kind = kind;
    rule->value = arena_strdup(&rules->arena, value);
    return rule;
}

static const char *read_name(struct rules *rules, const char *text, bool *is_pattern,
                             struct error *err)
{
    struct patterns one = {0};
    bool ok = !*find_unquoted(text, ".,:") && patterns_parse(&one, text, NULL, err);
    const char *name = ok ? arena_strdup(&rules->arena, one.items->name) : NULL;
    *is_pattern = ok && !one.items->exact_name;
    patterns_free(&one);
    if (!ok) {
        error_format(err, ERROR_USAGE, "\"%s\" is not the name of a column", text);
        error_advise(err, "put backticks round a name that holds a dot, a comma or a colon, and "
                          "round a table's that holds a space");
    }
    return name;
}

/* COLUMN, or as other options write it, [DB.]TABLE.COLUMN. */
static bool read_column(struct rules *rules, struct rule *rule, char *text, const char *default_db,
                        struct error *err)
{
    char *dot = NULL;
    for (const char *at = text; !rule->tables.count && *(at = find_unquoted(at, ".")); at++)
        dot = text + (at - text);
    if (dot)
        *dot = '\0';
    rule->column = read_name(rules, dot ? dot + 1 : text, &rule->is_pattern, err);
    return rule->column && (!dot || patterns_parse(&rule->tables, text, default_db, err));
}

static bool read_setting(struct rules *rules, struct rule *rule, bool has_setting,
                         struct error *err)
{
    bool is_pattern = false;
    if (rule->kind == RULE_MASK && strcasecmp(rule->value, "hash") == 0) {
        rule->kind = RULE_HASH;
        rule->value = "";
        has_setting = false;
    }
    if (rule->kind == RULE_MASK)
        return rule_value_mask(rule, &rules->arena, err);
    if (rule->kind != RULE_RENAME && rule->kind != RULE_ADD) {
        if (rule->kind == RULE_HASH)
            rule_value_hash(rule);
        return !has_setting || error_set(err, ERROR_USAGE, "it takes only a list of columns");
    }
    if (!has_setting)
        return error_set(err, ERROR_USAGE, "write %s",
                         rule->kind == RULE_ADD ? "NAME=VALUE" : "OLD=NEW");
    if (rule->kind == RULE_ADD ? !rule_value_addition(rule, &rules->arena, err)
                               : !(rule->value = read_name(rules, rule->value, &is_pattern, err)))
        return false;
    return (!is_pattern && !rule->is_pattern) || error_set(err, ERROR_USAGE, "it cannot have a *");
}

static bool add_for_columns(struct rules *rules, enum rule_kind kind, const char *text,
                            const char *default_db, struct error *err)
{
    const char *list = rules_value(text), *equals = find_unquoted(list, "=");
    bool ok = true;
    for (const char *at = list, *end; ok && at <= equals; at = end + 1) {
        end = find_unquoted(at, ",=");
        struct rule *rule =
            push_rule(rules, kind, *equals ? equals + 1 + strspn(equals + 1, " ") : "");
        ok = read_tables(rule, text, default_db, err) &&
             read_column(rules, rule, arena_copy(&rules->arena, at, (size_t)(end - at)), default_db,
                         err) &&
             read_setting(rules, rule, *equals, err);
    }
    return ok;
}

static bool read_condition(struct rules *rules, struct rule *rule, struct error *err)
{
    const char *problem;
    rule->condition = query_parse_expression(rule->value, &rules->arena, &problem);
    if (rule->condition)
        return condition_check(rule->condition, err);
    error_format(err, ERROR_USAGE, "%s", problem);
    return error_hint(err, "write what would follow WHERE, as in --where \"orders:total > 0\"");
}

bool rules_add(struct rules *rules, enum rule_kind kind, const char *text, const char *default_db,
               struct error *err)
{
    bool ok;
    if (kind == RULE_WHERE || kind == RULE_OPERATIONS) {
        struct rule *rule = push_rule(rules, kind, rules_value(text));
        ok = read_tables(rule, text, default_db, err) &&
             (kind == RULE_WHERE ? read_condition(rules, rule, err)
                                 : rule_value_operations(rule, err));
    } else {
        ok = add_for_columns(rules, kind, text, default_db, err);
    }
    return ok || error_wrap(err, "--%s %.200s", option_names[kind], text);
}

bool rules_add_hook(struct rules *rules, const char *text, const char *default_db,
                    const struct row_hook *hook, void *context, struct error *err)
{
    struct rule *rule = push_rule(rules, RULE_HOOK, rules_value(text));
    rule->hook = hook;
    rule->context = context;
    return read_tables(rule, text, default_db, err);
}

void rules_free(struct rules *rules)
{
    for (size_t i = 0; i < rules->count; i++) {
        struct rule *rule = &rules->items[i];
        patterns_free(&rule->tables);
        if (rule->hook && rule->hook->release)
            rule->hook->release(rule->context);
    }
    free(rules->items);
    arena_free(&rules->arena);
}

const char *rules_real_name(const char *name, struct arena *arena)
{
    static const char *const endings[] = {"_gho", "_del", "_new", "_old"};
    size_t len = strlen(name), ending_len = strlen(endings[0]);
    for (size_t i = 0; *name == '_' && len > ending_len + 1 && i < COUNT_OF(endings); i++) {
        if (strcmp(name + len - ending_len, endings[i]) == 0)
            return arena_copy(arena, name + 1, len - ending_len - 1);
    }
    return name;
}

bool rule_has_table(const struct rule *rule, struct name table, bool fold)
{
    if (!rule->tables.count || patterns_match(&rule->tables, table.db, table.name, fold))
        return true;
    struct arena arena = {0};
    const char *real = rules_real_name(table.name, &arena);
    bool has = real != table.name && patterns_match(&rule->tables, table.db, real, fold);
    /* pt-online-schema-change adds underscores until it has a name that is free. */
    while (!has && real != table.name && *real == '_')
        has = patterns_match(&rule->tables, table.db, ++real, fold);
    arena_free(&arena);
    return has;
}

bool rule_has_column(const struct rule *rule, const char *column)
{
    if (!rule->is_pattern)
        return name_equal(rule->column, column);
    return pattern_matches(&(struct pattern){(char *)rule->column}, column, NULL, true);
}

bool rules_have(const struct rules *rules, enum rule_kind kind)
{
    for (size_t i = 0; i < rules->count; i++) {
        if (rules->items[i].kind == kind)
            return true;
    }
    return false;
}

bool rules_conceal(const struct rules *rules)
{
    return rules_have(rules, RULE_KEEP) || rules_have(rules, RULE_DROP) ||
           rules_have(rules, RULE_MASK) || rules_have(rules, RULE_HASH) ||
           rules_have(rules, RULE_HOOK);
}

uint64_t rules_digest(const struct rules *rules)
{
    uint64_t sum = rules_have(rules, RULE_HASH) ? conceal_key_check(rules) : 0;
    struct buf text = {0};
    for (size_t i = 0; i < rules->count; i++) {
        const struct rule *rule = &rules->items[i];
        text.len = 0;
        patterns_put(&text, &rule->tables);
        buf_printf(&text, "\n%s\n%s\n%s", rule_option(rule), rule->column ? rule->column : "",
                   rule->value);
        sum += XXH3_64bits(text.data, text.len);
    }
    buf_free(&text);
    return sum;
}
