#include "transform/lossy.h"

#include "base/word.h"
#include "model/name.h"

#include <strings.h>

const struct loss_kind loss_kinds[LOSS_COUNT] = {
    [LOSS_ZERO_DATE] = {"zero-date", "a zero or impossible date", {"stop", "null", "epoch", "min"}},
    [LOSS_NUL] = {"nul", "a NUL character", {"stop", "null", "strip", "replace"}},
    [LOSS_ENCODING] = {"encoding",
                       "bytes that are no character on the target",
                       {"stop", "null", "replace"}},
    [LOSS_OVERFLOW] = {"overflow",
                       "a value that is too large or too long",
                       {"stop", "null", "clamp"}},
    [LOSS_PRECISION] = {"precision",
                        "more digits than the target keeps",
                        {"stop", "null", "truncate"}},
    [LOSS_INVALID] = {"invalid", "text that is not of the target's type", {"stop", "null"}},
    [LOSS_ORPHAN] = {"orphan", "a foreign key with no parent", {"stop", NULL, "keep"}},
};

/* The last `mark` outside backticks. */
static const char *find_last(const char *text, const char *end, char mark)
{
    const char *found = NULL;
    for (bool quoted = false; text < end; text++) {
        quoted ^= *text == '`';
        found = !quoted && *text == mark ? text : found;
    }
    return found;
}

static bool read_place(struct lossy_rule *rule, const char *text, const char *end,
                       struct error *err)
{
    const char *dot = end ? find_last(text, end, '.') : NULL;
    char *table = dot ? mem_strndup(text, (size_t)(dot - text)) : mem_strdup("*");
    char *column = dot ? mem_strndup(dot + 1, (size_t)(end - dot - 1)) : mem_strdup("*");
    struct patterns names = {0};
    bool ok = (dot || !end) && patterns_parse(&names, column, NULL, err) &&
              patterns_parse(&names, table, NULL, err) && names.count == 2 &&
              (names.items->exact_name || strcmp(names.items->name, "*") == 0);
    if (ok) {
        rule->column = names.items[0].exact_name ? mem_strdup(names.items[0].name) : NULL;
        rule->table = names.items[--names.count];
    }
    patterns_free(&names);
    free(table);
    free(column);
    return ok;
}

static bool read_choice(struct lossy_rule *rule, const char *text)
{
    for (rule->kind = 0; rule->kind < LOSS_COUNT; rule->kind++) {
        const struct loss_kind *kind = &loss_kinds[rule->kind];
        size_t len = strlen(kind->name);
        if (strncasecmp(text, kind->name, len) != 0 || text[len] != '=')
            continue;
        for (rule->policy = 0; rule->policy < LOSS_POLICY_COUNT; rule->policy++) {
            if (kind->policies[rule->policy] &&
                strcasecmp(text + len + 1, kind->policies[rule->policy]) == 0)
                return true;
        }
    }
    return false;
}

bool lossy_add(struct lossy *lossy, const char *text, struct error *err)
{
    const char *colon = find_last(text, text + strlen(text), ':');
    struct lossy_rule rule = {0};
    if (read_choice(&rule, colon ? colon + 1 : text) && read_place(&rule, text, colon, err)) {
        *ARRAY_PUSH(lossy->rules, lossy->count) = rule;
        return true;
    }
    error_format(err, ERROR_USAGE, "--lossy %s is not a rule", text);
    error_advise(err, "write [db.table.column:]KIND=POLICY, with one column or *, out of");
    for (const struct loss_kind *kind = loss_kinds; kind < loss_kinds + LOSS_COUNT; kind++) {
        error_advise(err, "%s %s=stop", err->hint, kind->name);
        for (size_t i = LOSS_TO_NULL; i < LOSS_POLICY_COUNT; i++) {
            if (kind->policies[i])
                error_advise(err, "%s|%s", err->hint, kind->policies[i]);
        }
    }
    return false;
}

void lossy_free(struct lossy *lossy)
{
    for (size_t i = 0; i < lossy->count; i++) {
        free(lossy->rules[i].table.db);
        free(lossy->rules[i].table.name);
        free(lossy->rules[i].column);
    }
    free(lossy->rules);
}

static const struct lossy_rule *find_rule(const struct lossy *lossy, struct name table,
                                          const char *column, enum loss kind)
{
    const struct lossy_rule *found = NULL;
    for (size_t i = 0; i < lossy->count; i++) {
        const struct lossy_rule *rule = &lossy->rules[i];
        if (rule->kind == kind && pattern_matches(&rule->table, table.db, table.name, false) &&
            (rule->column ? name_equal(rule->column, column) : !found || !found->column))
            found = rule;
    }
    return found;
}

enum loss_policy lossy_policy(const struct lossy *lossy, struct name table, const char *column,
                              enum loss kind)
{
    const struct lossy_rule *rule = find_rule(lossy, table, column, kind);
    return rule ? rule->policy : LOSS_STOP;
}

static bool can_befall(enum loss kind, const struct type *type)
{
    if (kind == LOSS_ZERO_DATE)
        return type->kind >= TYPE_DATE && type->kind <= TYPE_TIMESTAMP;
    return (kind == LOSS_NUL || kind == LOSS_ENCODING) &&
           (type->charset || type->kind == TYPE_JSON);
}

bool lossy_gives_nulls(const struct lossy *lossy, struct name name, const struct table *table,
                       size_t column)
{
    for (enum loss kind = 0; kind < LOSS_COUNT; kind++) {
        const struct lossy_rule *rule = find_rule(lossy, name, table->columns[column].name, kind);
        if (rule && rule->policy == LOSS_TO_NULL &&
            (rule->column || can_befall(kind, &table->columns[column].type)))
            return !index_has_column(table->identity, column);
    }
    return false;
}

enum loss_policy lossy_propose(const struct table *table, size_t column, enum loss kind)
{
    bool to_null = kind == LOSS_INVALID ||
                   (kind == LOSS_ZERO_DATE && !index_has_column(table->identity, column));
    return to_null ? LOSS_TO_NULL : LOSS_MEND;
}

static void put_part(struct buf *out, const char *name, char after)
{
    word_put_name(out, name);
    buf_char(out, after);
}

void lossy_put_proposal(struct buf *out, struct name name, const struct table *table, size_t column,
                        enum loss kind)
{
    put_part(out, name.db, '.');
    put_part(out, name.name, '.');
    put_part(out, table->columns[column].name, ':');
    buf_printf(out, "%s=%s", loss_kinds[kind].name,
               loss_kinds[kind].policies[lossy_propose(table, column, kind)]);
}
