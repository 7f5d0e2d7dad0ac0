/* Which columns the new table has, in which order, and the attributes that they get unasked. */
#include "mysql/ddl/draft/draft.h"

#include "model/name.h"
#include "sql/expression.h"

static void insert_column(struct draft *draft, size_t at, const struct column *column,
                          struct origin origin)
{
    struct table *table = &draft->table;
    size_t later = table->column_count++ - at;
    memmove(&table->columns[at + 1], &table->columns[at], later * sizeof *column);
    memmove(&draft->origins[at + 1], &draft->origins[at], later * sizeof origin);
    table->columns[at] = *column;
    draft->origins[at] = origin;
}

static void remove_column(struct draft *draft, size_t at)
{
    struct table *table = &draft->table;
    size_t later = --table->column_count - at;
    memmove(&table->columns[at], &table->columns[at + 1], later * sizeof *table->columns);
    memmove(&draft->origins[at], &draft->origins[at + 1], later * sizeof *draft->origins);
}

int draft_successor(const struct draft *draft, int old)
{
    for (size_t i = 0; old >= 0 && i < draft->table.column_count; i++) {
        if (draft->origins[i].old == old)
            return (int)i;
    }
    return -1;
}

static bool defines_column(const struct action *action)
{
    return action->kind == ACTION_ADD_COLUMN || action->kind == ACTION_CHANGE_COLUMN;
}

/* The columns that stay, each in its old place and under its new name. */
static void carry_columns(struct draft *draft)
{
    for (size_t i = 0; i < draft->old->column_count; i++) {
        struct column column = draft->old->columns[i];
        struct origin origin = {.old = (int)i};
        if (draft_find_action(draft, ACTION_DROP_COLUMN, column.name))
            continue;
        const struct action *change = draft_find_action(draft, ACTION_CHANGE_COLUMN, column.name);
        const struct action *rename = draft_find_action(draft, ACTION_RENAME_COLUMN, column.name);
        if (change) {
            origin.def = change->column;
            column = change->column->column;
        } else if (rename) {
            column.name = rename->new_name;
        }
        insert_column(draft, draft->table.column_count, &column, origin);
    }
}

static int find_defined(const struct draft *draft, const struct column_def *def)
{
    for (size_t i = 0; i < draft->table.column_count; i++) {
        if (draft->origins[i].def == def)
            return (int)i;
    }
    return -1;
}

static bool place_column(struct draft *draft, const struct action *action)
{
    const struct column_def *def = action->column;
    struct origin origin = {.old = -1, .def = def};
    if (action->kind == ACTION_CHANGE_COLUMN) {
        int at = find_defined(draft, def);
        if (at >= 0 && !def->first && !def->after)
            return true;
        if (at < 0) { /* MariaDB lets a statement modify a column that it has just added. */
            at = draft->context->mariadb ? table_find_column(&draft->table, def->column.name) : -1;
            if (at < 0 || draft->origins[at].old >= 0)
                return draft_lacks_column(draft, action->name);
        }
        origin.old = draft->origins[at].old;
        remove_column(draft, (size_t)at);
    }

    size_t at = def->first ? 0 : draft->table.column_count;
    if (def->after) {
        int before = table_find_column(&draft->table, def->after);
        if (before < 0)
            return draft_lacks_column(draft, def->after);
        at = (size_t)before + 1;
    }
    insert_column(draft, at, &def->column, origin);
    return true;
}

static bool is_innodb(const struct table *table)
{
    return !table->engine || strcmp(table->engine, "InnoDB") == 0;
}

/* MySQL takes any such column of an InnoDB table for the primary key that it generates. */
static bool has_generated_key(const struct table *table)
{
    if (!is_innodb(table) || !table->index_count || table->indexes[0].kind != INDEX_PRIMARY)
        return false;
    const struct index *key = &table->indexes[0];
    const struct column *first = &table->columns[0];
    return key->part_count == 1 && key->parts[0].column == 0 && first->invisible &&
           first->auto_increment && first->type.kind == TYPE_UINT && first->type.size == 8 &&
           name_equal(first->name, "my_row_id");
}

/* In a table with a generated key, FIRST means second. */
static void keep_generated_key_first(struct draft *draft)
{
    if (draft->context->mariadb || draft->context->version < 80030 ||
        !has_generated_key(draft->old) || !is_innodb(&draft->table))
        return;
    int at = draft_successor(draft, 0);
    if (at <= 0 || draft->origins[at].def)
        return;
    struct column column = draft->table.columns[at];
    remove_column(draft, (size_t)at);
    insert_column(draft, 0, &column, (struct origin){.old = 0});
}

/* An action other than a definition, on a column of the old table or one just added. */
static bool adjust_column(struct draft *draft, const struct action *action)
{
    int old = table_find_column(draft->old, action->name);
    if (action->kind == ACTION_DROP_COLUMN || action->kind == ACTION_RENAME_COLUMN)
        return old >= 0 || draft_lacks_column(draft, action->name);
    if (action->kind != ACTION_SET_DEFAULT && action->kind != ACTION_SET_INVISIBLE)
        return true;

    int at = draft_successor(draft, old);
    if (at < 0 || draft->origins[at].def)
        at = table_find_column(&draft->table, action->name);
    if (at < 0)
        return draft_lacks_column(draft, action->name);
    if (action->kind == ACTION_SET_DEFAULT)
        draft->table.columns[at].default_value = action->default_value;
    else
        draft->table.columns[at].invisible = action->invisible;
    return true;
}

static bool check_names(struct draft *draft)
{
    const struct table *table = &draft->table;
    if (table->column_count > TABLE_MAX_COLUMNS)
        return error_set(draft->err, ERROR_UNSUPPORTED, "it passes the limit of %d columns",
                         TABLE_MAX_COLUMNS);
    if (!table->column_count)
        return error_set(draft->err, ERROR_DRIFT, "no column is left");
    struct map seen = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < table->column_count; i++) {
        const char *name = table->columns[i].name, *lower = name_lower(name, draft->arena);
        void **slot = map_slot(&seen, lower, strlen(lower));
        ok = !*slot || error_set(draft->err, ERROR_DRIFT, "there is a column %s already", name);
        *slot = draft;
    }
    map_free(&seen);
    return ok;
}

const char *draft_new_column_name(const struct tree *tree, const char *name)
{
    for (size_t i = 0; i < tree->action_count; i++) {
        const struct action *action = &tree->actions[i];
        if (action->kind == ACTION_RENAME_COLUMN && name_equal(action->name, name))
            return action->new_name;
        if (action->kind == ACTION_CHANGE_COLUMN && name_equal(action->name, name))
            return action->column->column.name;
    }
    return name;
}

static const char *new_column_name(void *self, const char *name)
{
    const struct draft *draft = self;
    const char *new_name = draft_new_column_name(draft->tree, name);
    return strcmp(new_name, name) == 0 ? NULL : new_name;
}

const char *draft_carry_expression(struct draft *draft, const char *expression)
{
    return expression_visit_columns(expression, new_column_name, draft, draft->arena);
}

static void carry_expressions(struct draft *draft)
{
    for (size_t i = 0; i < draft->table.column_count; i++) {
        struct column *column = &draft->table.columns[i];
        if (draft->origins[i].def)
            continue;
        column->generation = draft_carry_expression(draft, column->generation);
        column->default_value = draft_carry_expression(draft, column->default_value);
    }
}

static bool require_value(struct draft *draft, const char *name)
{
    int at = table_find_column(&draft->table, name);
    if (at < 0)
        return draft_lacks_column(draft, name);
    draft->table.columns[at].nullable = false;
    return true;
}

static bool set_period(struct draft *draft)
{
    struct period *period = &draft->table.period;
    const struct period *old = &draft->old->period;
    if (old->name && !draft_find_action(draft, ACTION_DROP_PERIOD, old->name)) {
        *period = (struct period){old->name, draft_new_column_name(draft->tree, old->start_column),
                                  draft_new_column_name(draft->tree, old->end_column)};
    }
    for (size_t i = 0; i < draft->action_count; i++) {
        if (draft->actions[i].kind == ACTION_ADD_PERIOD)
            *period = draft->actions[i].period;
    }
    return !period->name ||
           (require_value(draft, period->start_column) && require_value(draft, period->end_column));
}

/* The rules of explicit_defaults_for_timestamp=OFF. */
static void imply_timestamp_defaults(struct draft *draft)
{
    bool is_first = true;
    for (size_t i = 0; i < draft->table.column_count; i++) {
        struct column *column = &draft->table.columns[i];
        const struct column_def *def = draft->origins[i].def;
        if (column->type.kind != TYPE_TIMESTAMP)
            continue;
        if (def && !def->says_null && !(column->generated && draft->context->mariadb))
            column->nullable = false;
        if (is_first && !column->nullable && !column->generated && !column->default_value &&
            !column->on_update) {
            const char *now = "CURRENT_TIMESTAMP";
            if (column->type.scale)
                now =
                    name_join(name_numbered("CURRENT_TIMESTAMP(", column->type.scale, draft->arena),
                              ")", draft->arena);
            column->default_value = column->on_update = now;
        } else if (def && !column->nullable && !column->generated && !column->default_value) {
            column->default_value = "'0000-00-00 00:00:00'";
        }
        is_first = false;
    }
}

static void number_columns(struct draft *draft)
{
    uint32_t last = 0;
    for (size_t i = 0; i < draft->old->column_count; i++)
        last = (uint32_t)size_max(last, table_column_id(draft->old, i));
    for (size_t i = 0; i < draft->table.column_count; i++) {
        int old = draft->origins[i].old;
        draft->table.columns[i].id = old < 0 ? ++last : table_column_id(draft->old, (size_t)old);
    }
}

bool draft_columns(struct draft *draft)
{
    size_t most = draft->old->column_count + draft->action_count;
    draft->table.columns = arena_alloc(draft->arena, most * sizeof(struct column));
    draft->origins = arena_alloc(draft->arena, most * sizeof(struct origin));
    carry_columns(draft);
    for (size_t i = 0; i < draft->action_count; i++) {
        if (defines_column(&draft->actions[i]) && !place_column(draft, &draft->actions[i]))
            return false;
    }
    keep_generated_key_first(draft);
    carry_expressions(draft);
    number_columns(draft);
    for (size_t i = 0; i < draft->action_count; i++) {
        if (draft->actions[i].name && !adjust_column(draft, &draft->actions[i]))
            return false;
    }

    for (size_t i = 0; i < draft->table.column_count; i++) {
        if (draft->table.columns[i].generated >= GENERATED_ROW_START)
            draft->table.columns[i].nullable = false;
    }
    if (!draft->context->explicit_timestamps && !draft->context->generated)
        imply_timestamp_defaults(draft);
    return check_names(draft) && set_period(draft);
}
