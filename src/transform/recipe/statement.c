/* A statement as it reads for tables that have passed the rules. */
#include "transform/recipe/recipe.h"

#include "model/name.h"
#include "sql/statement_text.h"

enum {
    SHOWN_SQL_BYTES = 300
};

struct recipes {
    struct recipe *before, *after;
};

static int find_origin(struct recipes recipes, size_t column)
{
    for (size_t i = 0; i < recipes.before->source->column_count; i++) {
        if (table_column_id(recipes.before->source, i) ==
            table_column_id(recipes.after->source, column))
            return (int)i;
    }
    return -1;
}

/* Rules go by name, so a new name could show what they hid, or lose what they kept. */
static bool check_renames(struct recipes recipes, const struct statement *statement,
                          struct error *err)
{
    const struct table *before = recipes.before->source, *after = recipes.after->source;
    if (!selection_has_table(&recipes.after->stage->selection, after->db, after->name))
        return true;
    for (size_t i = 0; i < after->column_count; i++) {
        int old = find_origin(recipes, i);
        if (old < 0)
            continue;
        struct treatment was = recipes.before->treatments[old], is = recipes.after->treatments[i];
        bool shows = treatment_conceals(was) && !treatment_conceals(is);
        bool is_renamed = !name_equal(before->columns[old].name, after->columns[i].name);
        if (!shows && !(is_renamed && was.name && !is.name))
            continue;
        error_format(err, ERROR_CONFIG, "%s.%s.%s becomes %s.%s.%s, which the rules would %s: %.*s",
                     before->db, before->name, before->columns[old].name, after->db, after->name,
                     after->columns[i].name, shows ? "no longer hide" : "drop", SHOWN_SQL_BYTES,
                     statement->sql);
        return error_hint(err, "write rules that cover both names, as a * can; a job that has "
                               "progress then needs `dbweir job reset` and --existing drop");
    }
    return true;
}

static bool keeps_values(const struct column *was, const struct column *is)
{
    const struct type *from = &was->type, *to = &is->type;
    return name_equal(was->name, is->name) && from->kind == to->kind && type_can_hold(to, from) &&
           from->form == to->form && from->length <= to->length && from->size <= to->size &&
           from->scale == to->scale && from->nonnegative >= to->nonnegative &&
           name_identical(from->collation, to->collation) && was->nullable <= is->nullable &&
           was->auto_increment >= is->auto_increment &&
           name_identical(was->generation, is->generation);
}

static bool is_used_by_hook(const struct recipe *recipe, const char *column)
{
    for (size_t i = 0; i < recipe->rule_count; i++) {
        const struct rule *rule = recipe->rules[i];
        if (rule->hook && (!rule->hook->may_use || rule->hook->may_use(rule->context, column)))
            return true;
    }
    return false;
}

/* Whether the target only stores a column that the source computes. */
static bool stores_computed(const struct recipe *recipe)
{
    for (size_t i = 0; i < recipe->source->column_count; i++) {
        if (recipe->source->columns[i].generated && recipe->places[i] >= 0 &&
            !recipe->table->columns[recipe->places[i]].generated)
            return true;
    }
    return false;
}

/* Whether the target would give its old rows what the rules make of the source's. */
static bool fills_alike(const struct recipe *recipe, size_t at)
{
    const struct column *column = &recipe->source->columns[at];
    if (recipe->tested[at] || is_used_by_hook(recipe, column->name))
        return false;
    if (recipe->places[at] < 0 ||
        (column->nullable && !column->default_value && !column->generated))
        return true;
    const struct column *own = &recipe->table->columns[recipe->places[at]];
    return !recipe->treatments[at].fill && !column->auto_increment &&
           own->generated == column->generated && !own->default_value == !column->default_value;
}

static bool has_same_rules(struct recipes recipes)
{
    const struct recipe *before = recipes.before, *after = recipes.after;
    bool same = before->rule_count == after->rule_count;
    for (size_t i = 0; same && i < after->rule_count; i++)
        same = before->rules[i] == after->rules[i];
    size_t added = after->middle->column_count - after->source->column_count;
    for (size_t i = 0; same && i < added; i++) {
        enum filling filling = after->treatments[after->source->column_count + i].fill->filling;
        same = (filling != FILLING_DB && filling != FILLING_TABLE) ||
               strcmp(before->additions[i].bytes, after->additions[i].bytes) == 0;
    }
    return same;
}

static bool is_repeatable(struct recipes recipes, const struct statement *statement)
{
    const struct recipe *after = recipes.after;
    if (!has_same_rules(recipes))
        return false;
    if (!recipes.before->reshapes && !after->reshapes && !recipe_filters(after))
        return true;
    if (statement_says(statement,
                       "ALTER IGNORE|ALTER ONLINE IGNORE|EXCHANGE PARTITION|CONVERT PARTITION|"
                       "CONVERT TABLE") ||
        ((recipes.before->reshapes || after->reshapes) &&
         statement_says(statement,
                        "DROP PARTITION|TRUNCATE PARTITION|DISCARD TABLESPACE|DISCARD PARTITION|"
                        "IMPORT TABLESPACE|IMPORT PARTITION|SYSTEM VERSIONING")))
        return false;
    bool any_counts = stores_computed(after);
    for (size_t i = 0; i < after->source->column_count; i++) {
        const struct column *column = &after->source->columns[i];
        int old = find_origin(recipes, i);
        bool counts = any_counts || after->tested[i] || after->treatments[i].fill ||
                      is_used_by_hook(after, column->name) ||
                      (old >= 0 && column->auto_increment >
                                       recipes.before->source->columns[old].auto_increment);
        if (old < 0 ? !fills_alike(after, i)
                    : counts && !keeps_values(&recipes.before->source->columns[old], column))
            return false;
    }
    return true;
}

static bool mentions_ruled(const struct stage *stage, const struct statement *statement,
                           enum mention_role role)
{
    for (size_t i = 0; i < statement->mention_count; i++) {
        const struct mention *mention = &statement->mentions[i];
        if (mention->role == role &&
            stage_has_rules(stage, (struct name){mention->db, mention->name}))
            return true;
    }
    return false;
}

/* Text that may hold rows, and that no target runs for a table with rules. */
static bool may_hold_values(const struct stage *stage, const struct statement *statement)
{
    bool has_subject = statement->mention_count && statement->mentions->role == MENTION_SUBJECT;
    return statement->kind == STATEMENT_DML ||
           (statement->kind == STATEMENT_UNKNOWN &&
            (!has_subject || mentions_ruled(stage, statement, MENTION_SUBJECT)));
}

static void replace_table(const struct table **place, const struct recipe *recipe)
{
    table_unref(*place);
    *place = recipe ? table_ref(recipe->table) : NULL;
}

/* Sets `*reshapes` if any table changes, and clears `*repeats` if the rows must be copied again. */
static bool pass_changes(const struct stage *stage, struct statement *statement, bool *reshapes,
                         bool *repeats, struct error *err)
{
    bool ok = true;
    for (size_t i = 0; ok && i < statement->change_count; i++) {
        struct table_change *change = &statement->changes[i];
        struct recipes recipes = {change->before ? recipe_new(stage, change->before) : NULL,
                                  change->after ? recipe_new(stage, change->after) : NULL};
        if (recipes.before && recipes.after && statement->kind != STATEMENT_CREATE_TABLE) {
            ok = check_renames(recipes, statement, err);
            *repeats &=
                !selection_has_table(&stage->selection, change->after->db, change->after->name) ||
                is_repeatable(recipes, statement);
        }
        *reshapes |= (recipes.before && recipes.before->reshapes) ||
                     (recipes.after && recipes.after->reshapes);
        replace_table(&change->before, recipes.before);
        replace_table(&change->after, recipes.after);
        recipe_free(recipes.before);
        recipe_free(recipes.after);
    }
    return ok;
}

bool stage_statement(const struct stage *stage, struct statement **place, struct error *err)
{
    struct statement *statement = *place;
    enum statement_kind kind = statement->kind;
    if (!stage_transforms(stage))
        return true;
    if (rules_conceal(&stage->rules) && may_hold_values(stage, statement))
        conceal_literals(statement);
    bool reshapes = mentions_ruled(stage, statement, MENTION_TEMPLATE);
    bool alters = kind == STATEMENT_ALTER_TABLE || kind == STATEMENT_INDEX;
    bool repeats = !mentions_ruled(stage, statement, MENTION_PARTNER) &&
                   !((kind == STATEMENT_UNKNOWN || (alters && !statement->change_count)) &&
                     mentions_ruled(stage, statement, MENTION_SUBJECT));
    if (!pass_changes(stage, statement, &reshapes, &repeats, err))
        return false;
    /* A target knows a foreign statement only by its changes. */
    if (repeats && reshapes && statement->change_count && !statement->context.foreign &&
        (alters || kind == STATEMENT_CREATE_TABLE)) {
        struct statement *restated = stage->restate ? stage->restate(statement) : NULL;
        if (restated) {
            statement_free(statement);
            *place = restated;
        }
        repeats = restated != NULL;
    }
    if (!repeats)
        statement->fill = FILL_ARBITRARY;
    return true;
}

struct statement *stage_define(const struct stage *stage, const struct statement *model,
                               const struct table *before, const struct table *after)
{
    struct statement *own = statement_new(model->sql, model->sql_len, &model->context);
    own->kind = before ? STATEMENT_ALTER_TABLE : STATEMENT_CREATE_TABLE;
    own->mentions = model->mentions;
    own->mention_count = model->mention_count;
    own->fill = model->fill;
    statement_add_change(own, before, after);
    if (model->context.foreign)
        return own;
    struct statement *restated = stage->restate ? stage->restate(own) : NULL;
    statement_free(own);
    return restated;
}
