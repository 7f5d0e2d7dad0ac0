/*
 * The definition of a table whose columns are changed. What would no longer hold of its rows goes:
 * an index, a check or an expression that uses a hidden column, and a foreign key whose parent may
 * lack the row.
 */
#include "transform/recipe/recipe.h"

#include "model/name.h"
#include "sql/expression.h"

enum {
    FIRST_ADDED_ID = 1 << 30
};

/* The columns that an expression uses. */
struct uses {
    const struct recipe *recipe;
    const char **origins; /* For each column: a masked one that it is computed from. May be NULL. */
    const char *masked;   /* One that is masked or hashed, even if used through another. */
    bool has_hidden;
};

static const char *visit(void *self, const char *name)
{
    struct uses *uses = self;
    int at = table_find_column(uses->recipe->source, name);
    if (at < 0)
        return NULL;
    struct treatment treatment = uses->recipe->treatments[at];
    uses->has_hidden |= treatment_conceals(treatment);
    if (treatment.fill || (uses->origins && uses->origins[at]))
        uses->masked = treatment.fill ? uses->recipe->source->columns[at].name : uses->origins[at];
    return treatment.name && !name_equal(treatment.name, name) ? treatment.name : NULL;
}

/* Under the new names; NULL if it cannot be kept. */
static const char *carry(const struct recipe *recipe, const char *expression, struct arena *arena)
{
    struct uses uses = {recipe};
    expression = expression_visit_columns(expression, visit, &uses, arena);
    return uses.has_hidden ? NULL : expression;
}

static void fill_column(struct column *column, const struct rule *rule)
{
    bool is_null = rule->filling == FILLING_CONSTANT && rule->constant.state == CELL_NULL;
    *column = (struct column){
        column->name,
        is_null && rule->kind == RULE_MASK ? column->type : rule->type,
        .nullable = column->nullable || is_null || rule->filling >= FILLING_OP,
        .invisible = column->invisible,
        .comment = column->comment,
        .id = column->id,
    };
}

static struct table *make_middle(struct recipe *recipe)
{
    const struct table *source = recipe->source;
    struct table *middle = table_clone(source);
    for (size_t i = 0; i < source->column_count; i++) {
        middle->columns[i].id = table_column_id(source, i);
        if (recipe->treatments[i].fill)
            fill_column(&middle->columns[i], recipe->treatments[i].fill);
    }
    for (size_t i = 0; i < recipe->rule_count; i++) {
        const struct rule *rule = recipe->rules[i];
        if (rule->kind != RULE_ADD)
            continue;
        struct column *column = ARENA_PUSH(&middle->arena, middle->columns, middle->column_count);
        column->name = arena_strdup(&middle->arena, rule->column);
        column->id = FIRST_ADDED_ID + (uint32_t)(rule - recipe->stage->rules.items);
        fill_column(column, rule);
    }
    return middle;
}

/* A computed column can use only those computed columns that come before it. */
static void refuse_giveaways(struct recipe *recipe)
{
    const struct table *middle = recipe->middle;
    const char **origins = arena_zalloc(&recipe->arena, middle->column_count * sizeof *origins);
    for (size_t i = 0; recipe->fills && i < middle->column_count; i++) {
        const struct column *column = &middle->columns[i];
        struct uses uses = {recipe, origins};
        expression_visit_columns(column->generation, visit, &uses, &recipe->arena);
        expression_visit_columns(column->default_value, visit, &uses, &recipe->arena);
        origins[i] = uses.masked;
        if (uses.masked && recipe->treatments[i].name)
            recipe_refuse(recipe, "mask, hash or drop it too",
                          "the column %s is computed from %s, and would give that away",
                          column->name, uses.masked);
    }
}

static void carry_expressions(const struct recipe *recipe, struct column *column,
                              struct arena *arena)
{
    column->default_value = carry(recipe, column->default_value, arena);
    /* A target that computed it might not get what the source did. */
    column->generation =
        recipe->has_hooks || recipe->merges ? NULL : carry(recipe, column->generation, arena);
    if (!column->generation)
        column->generated = GENERATED_NO;
}

static void place_columns(struct recipe *recipe, struct table *table)
{
    size_t count = table->column_count;
    struct map taken = {0};
    table->column_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct column column = table->columns[i];
        const char *name = recipe->treatments[i].name;
        recipe->places[i] = name ? (int)table->column_count : -1;
        if (!name)
            continue;
        carry_expressions(recipe, &column, &table->arena);
        recipe->reshapes |= strcmp(name, column.name) != 0;
        column.name = arena_strdup(&table->arena, name);
        table->columns[table->column_count++] = column;
        name = name_lower(name, &recipe->arena);
        void **slot = map_slot(&taken, name, strlen(name));
        if (*slot)
            recipe_refuse(recipe, "give one of them another name", "it would have two columns %s",
                          column.name);
        *slot = recipe;
    }
    map_free(&taken);
    if (!table->column_count || table->column_count > TABLE_MAX_COLUMNS)
        recipe_refuse(recipe,
                      "say which tables --columns and --drop-columns are for, or --exclude it",
                      "it would have %zu columns", table->column_count);
}

/* Hashes tell apart all that the values did, so they keep an index. */
static bool carry_index(const struct recipe *recipe, struct index *index, struct arena *arena)
{
    for (struct index_part *part = index->parts; part < index->parts + index->part_count; part++) {
        if (part->column < 0) {
            part->expression = carry(recipe, part->expression, arena);
            if (!part->expression)
                return false;
            continue;
        }
        const struct rule *fill = recipe->treatments[part->column].fill;
        part->column = recipe->places[part->column];
        part->prefix = fill ? 0 : part->prefix;
        if (part->column < 0 || (fill && (fill->kind != RULE_HASH || index->kind > INDEX_PLAIN)))
            return false;
    }
    return true;
}

/* In a merged table, the columns that name the shard keep its keys apart from the others'. */
static void add_origin(const struct recipe *recipe, struct index *index, struct arena *arena)
{
    for (size_t i = recipe->source->column_count; i < recipe->middle->column_count; i++) {
        enum filling filling = recipe->treatments[i].fill->filling;
        if (filling == FILLING_DB || filling == FILLING_TABLE)
            ARENA_PUSH(arena, index->parts, index->part_count)->column = recipe->places[i];
    }
}

static void carry_indexes(struct recipe *recipe, struct table *table)
{
    size_t count = table->index_count;
    table->index_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct index index = table->indexes[i];
        if (!carry_index(recipe, &index, &table->arena))
            continue;
        if (recipe->merges && index.kind <= INDEX_UNIQUE)
            add_origin(recipe, &index, &table->arena);
        table->indexes[table->index_count++] = index;
    }
    for (size_t i = 0; i < table->column_count; i++) {
        bool leads = false;
        for (size_t k = 0; table->columns[i].auto_increment && k < table->index_count; k++)
            leads |= table->indexes[k].parts->column == (int)i;
        table->columns[i].auto_increment = leads;
    }
}

static void carry_checks(const struct recipe *recipe, struct table *table)
{
    size_t count = recipe->merges ? 0 : table->check_count;
    table->check_count = 0;
    for (size_t i = 0; i < count; i++) {
        struct check_constraint check = table->checks[i];
        int owner = check.of_column ? table_find_column(recipe->source, check.name) : -1;
        check.expression = carry(recipe, check.expression, &table->arena);
        if (!check.expression || (owner >= 0 && treatment_conceals(recipe->treatments[owner])))
            continue;
        if (owner >= 0)
            check.name = table->columns[recipe->places[owner]].name;
        table->checks[table->check_count++] = check;
    }
}

static bool may_lack_rows(const struct stage *stage, struct name table)
{
    for (size_t i = 0; i < stage->rules.count; i++) {
        const struct rule *rule = &stage->rules.items[i];
        if (!rule->column && rule_has_table(rule, table, stage->selection.fold))
            return true;
    }
    return stage_merges_name(stage, table);
}

static bool are_alike(struct treatment child, struct treatment parent)
{
    return child.name && parent.name &&
           (child.fill && parent.fill
                ? child.fill->kind == RULE_HASH && parent.fill->kind == RULE_HASH
                : child.fill == parent.fill);
}

/* `key` is the table's own copy. */
static bool carry_foreign_key(struct recipe *recipe, struct foreign_key *key, struct arena *arena)
{
    struct name parent = {key->parent_db, key->parent_table};
    bool stays = !recipe->merges && !recipe->has_hooks && !may_lack_rows(recipe->stage, parent);
    bool is_tested = false;
    for (size_t i = 0; i < key->column_count; i++) {
        struct treatment theirs = recipe_treatment(recipe->stage, parent, key->parent_columns[i]);
        stays &= are_alike(recipe->treatments[key->columns[i]], theirs);
        is_tested |= recipe->tested[key->columns[i]];
        recipe->reshapes |= stays && strcmp(theirs.name, key->parent_columns[i]) != 0;
        key->columns[i] = recipe->places[key->columns[i]];
        key->parent_columns[i] = arena_strdup(arena, theirs.name);
    }
    bool assigns = key->on_update != FK_RESTRICT || key->on_delete > FK_CASCADE;
    if (recipe->stage->rules.repeats_cascades && (assigns || key->on_delete != FK_RESTRICT) &&
        (!stays || (assigns && is_tested)))
        recipe_refuse(
            recipe,
            "leave the parent's rows and the key's columns as they are, or hash the key on "
            "both sides; `dbweir copy` has no such limit",
            "changes cascade into it from %s.%s; they are not in the log, and under these "
            "rules the target could not repeat them",
            parent.db, parent.name);
    return stays;
}

static void carry_foreign_keys(struct recipe *recipe, struct table *table)
{
    size_t count = table->foreign_key_count;
    table->foreign_key_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (carry_foreign_key(recipe, &table->foreign_keys[i], &table->arena))
            table->foreign_keys[table->foreign_key_count++] = table->foreign_keys[i];
    }
    recipe->reshapes |= table->foreign_key_count < count;
}

void recipe_shape(struct recipe *recipe)
{
    const struct table *source = recipe->source;
    recipe->middle = table_seal(make_middle(recipe));
    recipe->places =
        arena_alloc(&recipe->arena, recipe->middle->column_count * sizeof *recipe->places);
    recipe->reshapes = recipe->edits || recipe->merges;
    struct table *table = table_clone(recipe->middle);
    refuse_giveaways(recipe);
    place_columns(recipe, table);
    carry_indexes(recipe, table);
    carry_checks(recipe, table);
    carry_foreign_keys(recipe, table);
    table->partitioning = NULL;
    recipe->table = table_seal(table);
    if (!recipe->reshapes) {
        table_unref(table);
        recipe->table = table_ref(source);
    } else if (source->versioned || source->period.name) {
        recipe_refuse(recipe, "leave it out of the rules, or --exclude it",
                      "a table with a period or with system versioning cannot be reshaped");
    } else if (recipe->stage->rules.needs_keys && source->identity && !table->identity) {
        recipe_refuse(recipe, "keep the key's columns; --hash hides them and keeps them apart",
                      "it would lose its key, by which the target finds each row");
    }
}
