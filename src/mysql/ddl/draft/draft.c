#include "mysql/ddl/draft/draft.h"

#include "model/name.h"
#include "model/sound.h"

const struct action *draft_find_action(const struct draft *draft, enum action_kind kind,
                                       const char *name)
{
    for (size_t i = 0; name && i < draft->action_count; i++) {
        if (draft->actions[i].kind == kind && name_equal(draft->actions[i].name, name))
            return &draft->actions[i];
    }
    return NULL;
}

bool draft_lacks_column(struct draft *draft, const char *name)
{
    return error_set(draft->err, ERROR_DRIFT, "there is no column %s", name);
}

/* The name by which IF NOT EXISTS judges what an action adds, or NULL. */
static const char *added_name(const struct action *action)
{
    switch (action->kind) {
    case ACTION_ADD_COLUMN:
    case ACTION_CHANGE_COLUMN:
        return action->column->column.name;
    case ACTION_ADD_INDEX:
        if (action->index->kind == INDEX_PRIMARY)
            return "PRIMARY";
        return action->index->name ? action->index->name : action->index->parts[0].column;
    case ACTION_ADD_FOREIGN_KEY:
        if (action->foreign_key->name)
            return action->foreign_key->name;
        return action->foreign_key->index_name;
    case ACTION_ADD_CHECK:
        return action->check.name;
    case ACTION_ADD_PERIOD:
        return action->period.name;
    default:
        return NULL;
    }
}

static bool same_name(const char *a, const char *b)
{
    return a && b && name_equal(a, b);
}

bool draft_table_has(const struct table *table, enum action_kind kind, const char *name)
{
    bool found = kind == ACTION_ADD_PERIOD && same_name(table->period.name, name);
    for (size_t i = 0; kind == ACTION_ADD_COLUMN && i < table->column_count; i++)
        found |= same_name(table->columns[i].name, name);
    for (size_t i = 0; kind == ACTION_ADD_INDEX && i < table->index_count; i++)
        found |= same_name(table->indexes[i].name, name);
    for (size_t i = 0; kind == ACTION_ADD_FOREIGN_KEY && i < table->foreign_key_count; i++)
        found |= same_name(table->foreign_keys[i].name, name);
    for (size_t i = 0; kind == ACTION_ADD_CHECK && i < table->check_count; i++)
        found |= !table->checks[i].of_column && same_name(table->checks[i].name, name);
    return found;
}

/* Whether two actions of one statement add the same thing. */
static bool repeats(const struct action *action, const struct action *earlier)
{
    const char *name = added_name(earlier);
    bool same_kind = earlier->kind == action->kind;
    if (action->kind == ACTION_ADD_COLUMN) {
        same_kind |= earlier->kind == ACTION_CHANGE_COLUMN;
    } else if (action->kind == ACTION_ADD_INDEX && earlier->kind == ACTION_ADD_FOREIGN_KEY) {
        same_kind = action->index->kind == INDEX_PLAIN; /* As the key's own index is. */
        name = name ? name : earlier->foreign_key->columns[0];
    } else if (action->kind == ACTION_ADD_INDEX && same_kind) {
        same_kind = earlier->index->kind == action->index->kind;
    }
    return same_kind && same_name(name, added_name(action));
}

static bool was_added_earlier(const struct draft *draft, const struct action *action)
{
    for (size_t i = 0; i < draft->action_count; i++) {
        if (repeats(action, &draft->actions[i]))
            return true;
    }
    return false;
}

static bool condition_holds(const struct draft *draft, const struct action *action)
{
    switch (action->kind) {
    case ACTION_DROP_COLUMN:
        return table_find_column(draft->old, action->name) >= 0 &&
               !draft_find_action(draft, ACTION_DROP_COLUMN, action->name);
    case ACTION_CHANGE_COLUMN:
    case ACTION_RENAME_COLUMN:
    case ACTION_SET_DEFAULT:
    case ACTION_SET_INVISIBLE:
        return table_find_column(draft->old, action->name) >= 0;
    case ACTION_DROP_INDEX:
    case ACTION_RENAME_INDEX:
        return draft_table_has(draft->old, ACTION_ADD_INDEX, action->name);
    case ACTION_DROP_FOREIGN_KEY:
        return draft_table_has(draft->old, ACTION_ADD_FOREIGN_KEY, action->name);
    default:
        return !draft_table_has(draft->old, action->kind, added_name(action)) &&
               !was_added_earlier(draft, action);
    }
}

static void select_actions(struct draft *draft)
{
    const struct tree *tree = draft->tree;
    draft->actions = arena_alloc(draft->arena, tree->action_count * sizeof *draft->actions);
    for (size_t i = 0; i < tree->action_count; i++) {
        if (!tree->actions[i].conditional || condition_holds(draft, &tree->actions[i]))
            draft->actions[draft->action_count++] = tree->actions[i];
    }
}

const char *draft_database_collation(const struct draft *draft, const char *db)
{
    const struct statement_context *context = draft->context;
    if (!db)
        return context->server_collation;
    const char *known = catalog_database_collation(draft->catalog, db);
    return !known && context->db && strcmp(context->db, db) == 0 ? context->db_collation : known;
}

static bool toggled(enum toggle toggle, bool before)
{
    return toggle == TOGGLE_KEEP ? before : toggle == TOGGLE_ON;
}

static bool set_options(struct draft *draft)
{
    const struct tree *tree = draft->tree;
    const struct table *old = draft->old;
    struct table *table = &draft->table;
    table->id = old->id;
    table->guessed = old->guessed;
    table->engine = tree->engine ? tree->engine : old->engine;
    table->comment = !tree->comment ? old->comment : *tree->comment ? tree->comment : NULL;
    table->versioned = toggled(tree->versioning, old->versioned);
    table->sequence = toggled(tree->sequence, old->sequence);

    const char *outer = draft_database_collation(draft, table->db);
    table->collation = draft->is_new ? outer : old->collation;
    if (tree->convert_to.charset) {
        /* To MySQL, DEFAULT means the session's database here, and not the table's. */
        const char *db = draft->context->mariadb ? table->db : draft->context->db;
        if (!draft_choose_collation(draft, &tree->convert_to, NULL,
                                    draft_database_collation(draft, db), &draft->converted))
            return false;
        if (!tree->collation.charset && !tree->collation.collation)
            table->collation = draft->converted;
    }
    return draft_choose_collation(draft, &tree->collation, table->collation, outer,
                                  &table->collation);
}

/* If not, the server leaves even a requested hash or an old format of times as it is. */
static bool redefines(const struct draft *draft)
{
    const struct tree *tree = draft->tree;
    return draft->action_count || tree->rebuilds || tree->convert_to.charset ||
           tree->versioning != TOGGLE_KEEP || tree->partitions.change == PARTITIONS_DEFINE ||
           tree->partitions.change == PARTITIONS_REMOVE;
}

static bool define(struct draft *draft)
{
    if (!set_options(draft) || !draft_columns(draft) || !draft_types(draft) ||
        !draft_indexes(draft) || !draft_foreign_keys(draft))
        return false;
    draft_checks(draft);
    draft->table.partitioning = draft_partitioning(draft);
    return sound_table(&draft->table, draft->err);
}

struct table *draft_build(struct statement *statement, const struct table *old,
                          const struct catalog *catalog, struct error *err)
{
    /* The log does not give default_storage_engine. */
    static const struct table nothing = {.engine = "InnoDB"};
    const struct tree *tree = statement->tree;
    struct draft draft = {.table = {.db = tree->names[0].db, .name = tree->names[0].name},
                          .old = old ? old : &nothing,
                          .is_new = !old,
                          .tree = tree,
                          .catalog = catalog,
                          .context = &statement->context,
                          .arena = &statement->arena,
                          .err = err};
    select_actions(&draft);
    if (old && !redefines(&draft)) {
        struct table *copy = table_clone(old);
        copy->partitioning = arena_strdup(&copy->arena, draft_partitioning(&draft));
        return copy;
    }
    if (!define(&draft)) {
        error_prefix(err, "table %s.%s", draft.table.db, draft.table.name);
        return NULL;
    }
    return table_clone(&draft.table);
}
