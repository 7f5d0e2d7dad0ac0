#include "engine/loop/pair.h"

#include "base/word.h"

#define HIGHEST "highest:"

struct pair *pair_new(const char *name)
{
    struct pair *pair = mem_alloc(1, sizeof *pair);
    pthread_mutex_init(&pair->lock, NULL);
    pair->names[0] = mem_strdup(name);
    pair->names[1] = mem_printf("%s-back", name);
    return pair;
}

void pair_free(struct pair *pair)
{
    if (!pair)
        return;
    for (size_t i = 0; i < pair->rule_count; i++) {
        patterns_free(&pair->rules[i].tables);
        free(pair->rules[i].column);
    }
    pthread_mutex_destroy(&pair->lock);
    free(pair->rules);
    for (size_t i = 0; i < 2; i++) {
        free(pair->names[i]);
        free(pair->reached[i]);
    }
    free(pair);
}

void pair_turn(struct spec *spec)
{
    struct endpoint source = spec->source;
    spec->source = spec->target;
    spec->source.db = source.db;
    spec->target = source;
    spec->name = spec->pair->names[1];
    spec->from = spec->pair->back_from;
    spec->runs_back = true;
}

char *pair_back_dir(const char *state_dir)
{
    size_t len = strlen(state_dir);
    while (len > 1 && state_dir[len - 1] == '/')
        len--;
    return mem_printf("%.*s-back", (int)len, state_dir);
}

bool pair_add_rule(struct pair *pair, const char *text, const char *default_db, struct error *err)
{
    const char *equals = strrchr(text, '='), *word = equals ? equals + 1 : text;
    struct conflict_rule *rule = ARRAY_PUSH(pair->rules, pair->rule_count);
    *rule = (struct conflict_rule){.home_is_target = strcmp(word, "target") == 0};
    if (strncmp(word, HIGHEST, strlen(HIGHEST)) == 0 && word[strlen(HIGHEST)]) {
        rule->column = mem_strdup(word + strlen(HIGHEST));
    } else if (!rule->home_is_target && strcmp(word, "source") != 0) {
        error_format(err, ERROR_USAGE, "--on-conflict %s is not a rule", text);
        return error_hint(err, "write source, target or highest:COLUMN, perhaps after TABLES=");
    }
    if (!equals)
        return true;
    char *list = mem_strndup(text, (size_t)(equals - text));
    bool ok = patterns_parse(&rule->tables, list, default_db, err);
    free(list);
    return ok || error_wrap(err, "--on-conflict");
}

const struct conflict_rule *pair_rule(const struct spec *spec, struct name table)
{
    static const struct conflict_rule source_wins;
    const struct conflict_rule *found = &source_wins;
    for (size_t i = 0; i < spec->pair->rule_count; i++) {
        const struct conflict_rule *rule = &spec->pair->rules[i];
        /* Both directions must find the same rule, whichever server folds names. */
        if (rule->tables.count ? patterns_match(&rule->tables, table.db, table.name, true)
                               : !found->tables.count)
            found = rule;
    }
    return found;
}

bool pair_find_version(const struct conflict_rule *rule, const struct table *table, int *column,
                       struct error *err)
{
    *column = rule->column ? table_find_column(table, rule->column) : -1;
    if (!rule->column)
        return true;
    enum type_kind kind = *column < 0 ? TYPE_TEXT : table->columns[*column].type.kind;
    if (kind == TYPE_INT || kind == TYPE_UINT || kind == TYPE_DATETIME || kind == TYPE_TIMESTAMP)
        return true;
    error_format(err, ERROR_USAGE, "%s.%s has no integer, DATETIME or TIMESTAMP column %s",
                 table->db, table->name, rule->column);
    return error_hint(err, "give it a rule of its own, such as --on-conflict %s",
                      word_of("%n=source", table->name).text);
}
