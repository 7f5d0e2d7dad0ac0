/* Foreign keys and checks, and the names that the server makes up for them. */
#include "mysql/ddl/draft/draft.h"

#include "base/number.h"
#include "model/name.h"
#include "sql/expression.h"

#include <strings.h>

static const char foreign_key_infix[] = "_ibfk_", check_infix[] = "_chk_";

/* The part of `name` after the table's, if it begins as one that the server makes up. */
static const char *made_up_tail(const char *name, const char *table, const char *infix)
{
    size_t len = strlen(table);
    bool matches =
        name && strncmp(name, table, len) == 0 && strncmp(name + len, infix, strlen(infix)) == 0;
    return matches ? name + len : NULL;
}

static unsigned long higher_number(unsigned long highest, const char *name, const char *table,
                                   const char *infix)
{
    const char *tail = made_up_tail(name, table, infix);
    uint64_t number = 0;
    if (!tail || !number_parse_u64(tail + strlen(infix), strlen(tail + strlen(infix)), &number))
        return highest;
    return size_max(highest, number);
}

static const char *make_up_name(struct draft *draft, const char *infix, unsigned long number)
{
    return name_numbered(name_join(draft->table.name, infix, draft->arena), number, draft->arena);
}

static void follow_table(struct table *table, const char **constraint, const char *infix,
                         const char *new_table)
{
    const char *tail = made_up_tail(*constraint, table->name, infix);
    if (tail)
        *constraint = name_join(new_table, tail, &table->arena);
}

void draft_rename_table(struct table *table, struct table_name name,
                        const struct statement_context *context)
{
    for (size_t i = 0; i < table->foreign_key_count; i++)
        follow_table(table, &table->foreign_keys[i].name, foreign_key_infix, name.name);
    for (size_t i = 0; !context->mariadb && i < table->check_count; i++)
        follow_table(table, &table->checks[i].name, check_infix, name.name);
    table->db = arena_strdup(&table->arena, name.db);
    table->name = arena_strdup(&table->arena, name.name);
}

bool draft_drops_index_as_constraint(const struct draft *draft, const char *name)
{
    return draft_find_action(draft, ACTION_DROP_CONSTRAINT, name) &&
           !draft_table_has(draft->old, ACTION_ADD_FOREIGN_KEY, name) &&
           !draft_table_has(draft->old, ACTION_ADD_CHECK, name);
}

/* Foreign keys */

static bool refers_to_itself(const struct table *table, const struct foreign_key *key)
{
    return strcmp(key->parent_db, table->db) == 0 && strcmp(key->parent_table, table->name) == 0;
}

static struct foreign_key *add_foreign_key(struct draft *draft, struct foreign_key key)
{
    key.columns = arena_alloc(draft->arena, key.column_count * sizeof(int));
    key.parent_columns = arena_alloc(draft->arena, key.column_count * sizeof(char *));
    struct foreign_key *added =
        ARENA_PUSH(draft->arena, draft->table.foreign_keys, draft->table.foreign_key_count);
    *added = key;
    return added;
}

static bool carry_foreign_key(struct draft *draft, const struct foreign_key *old)
{
    struct foreign_key *key = add_foreign_key(draft, *old);
    for (size_t i = 0; i < key->column_count; i++) {
        const char *name = draft->old->columns[old->columns[i]].name;
        key->columns[i] = draft_successor(draft, old->columns[i]);
        if (key->columns[i] < 0)
            key->columns[i] = table_find_column(&draft->table, name);
        if (key->columns[i] < 0)
            return error_set(draft->err, ERROR_DRIFT, "a foreign key needs column %s", name);
        key->parent_columns[i] = old->parent_columns[i];
        if (refers_to_itself(&draft->table, key))
            key->parent_columns[i] = draft_new_column_name(draft->tree, old->parent_columns[i]);
    }
    return true;
}

/* As the parent spells it, if the parent is known. NULL if it cannot be told. */
static const char *parent_column(const struct draft *draft, const struct foreign_key_def *def,
                                 const struct table *parent, size_t at)
{
    const char *name = at < def->parent_column_count ? def->parent_columns[at] : NULL;
    if (!name && draft->context->mariadb)
        name = def->columns[at];
    if (!parent)
        return name;
    int column = name ? table_find_column(parent, name) : -1;
    const struct index *key = parent->index_count ? &parent->indexes[0] : NULL;
    if (!name && key && key->kind == INDEX_PRIMARY && at < key->part_count)
        column = key->parts[at].column;
    return column < 0 ? name : parent->columns[column].name;
}

static bool define_foreign_key(struct draft *draft, const struct foreign_key_def *def,
                               unsigned long *last_number)
{
    const char *name = def->name;
    if (!name && draft->context->mariadb)
        name = def->index_name;
    struct foreign_key *key = add_foreign_key(
        draft, (struct foreign_key){
                   .name = name ? name : make_up_name(draft, foreign_key_infix, ++*last_number),
                   .parent_db = def->parent.db,
                   .parent_table = def->parent.name,
                   .column_count = def->column_count,
                   .on_delete = def->on_delete,
                   .on_update = def->on_update});
    const struct table *parent =
        refers_to_itself(&draft->table, key)
            ? &draft->table
            : catalog_find(draft->catalog, def->parent.db, def->parent.name);
    for (size_t i = 0; i < key->column_count; i++) {
        key->columns[i] = table_find_column(&draft->table, def->columns[i]);
        if (key->columns[i] < 0)
            return draft_lacks_column(draft, def->columns[i]);
        const char *column = parent_column(draft, def, parent, i);
        key->parent_columns[i] = column ? column : "";
    }
    return true;
}

/* The others read a foreign key, make its index, and forget it. */
static bool engine_has_foreign_keys(const char *engine)
{
    return !engine || strcmp(engine, "InnoDB") == 0 || strcmp(engine, "ndbcluster") == 0;
}

bool draft_foreign_keys(struct draft *draft)
{
    if (!engine_has_foreign_keys(draft->table.engine))
        return true;
    unsigned long last_number = 0;
    for (size_t i = 0; i < draft->old->foreign_key_count; i++) {
        const struct foreign_key *old = &draft->old->foreign_keys[i];
        last_number = higher_number(last_number, old->name, draft->table.name, foreign_key_infix);
        if (!draft_find_action(draft, ACTION_DROP_FOREIGN_KEY, old->name) &&
            !draft_find_action(draft, ACTION_DROP_CONSTRAINT, old->name) &&
            !carry_foreign_key(draft, old))
            return false;
    }
    for (size_t i = 0; i < draft->action_count; i++) {
        if (draft->actions[i].kind == ACTION_ADD_FOREIGN_KEY &&
            !define_foreign_key(draft, draft->actions[i].foreign_key, &last_number))
            return false;
    }
    return true;
}

/* Checks */

struct usage {
    const struct draft *draft;
    bool of_dropped, of_kept;
};

static const char *note_usage(void *self, const char *name)
{
    struct usage *usage = self;
    if (draft_find_action(usage->draft, ACTION_DROP_COLUMN, name))
        usage->of_dropped = true;
    else if (table_find_column(usage->draft->old, name) >= 0)
        usage->of_kept = true;
    return NULL;
}

static void add_check(struct draft *draft, struct check_constraint check)
{
    *ARENA_PUSH(draft->arena, draft->table.checks, draft->table.check_count) = check;
}

static void carry_check(struct draft *draft, struct check_constraint check)
{
    if (check.of_column && check.name) {
        int column = draft_successor(draft, table_find_column(draft->old, check.name));
        if (column < 0 || draft->origins[column].def)
            return;
        check.name = draft->table.columns[column].name;
    } else {
        /* A check on nothing but dropped columns goes with them. */
        struct usage usage = {draft};
        expression_visit_columns(check.expression, note_usage, &usage, draft->arena);
        if ((usage.of_dropped && !usage.of_kept) ||
            draft_find_action(draft, ACTION_DROP_CHECK, check.name) ||
            (draft_find_action(draft, ACTION_DROP_CONSTRAINT, check.name) &&
             !draft_table_has(draft->old, ACTION_ADD_FOREIGN_KEY, check.name)))
            return;
    }
    const struct action *toggle = draft_find_action(draft, ACTION_SET_ENFORCED, check.name);
    check.not_enforced = toggle ? !toggle->enforced : check.not_enforced;
    check.expression = draft_carry_expression(draft, check.expression);
    add_check(draft, check);
}

static const char *name_check(struct draft *draft, unsigned long *last_number)
{
    if (!draft->context->mariadb)
        return make_up_name(draft, check_infix, ++*last_number);
    const char *name;
    do
        name = name_numbered("CONSTRAINT_", ++*last_number, draft->arena);
    while (draft_table_has(&draft->table, ACTION_ADD_CHECK, name));
    return name;
}

void draft_checks(struct draft *draft)
{
    struct table *table = &draft->table;
    unsigned long last_number = 0;
    for (size_t i = 0; i < draft->old->check_count; i++)
        carry_check(draft, draft->old->checks[i]);
    for (size_t i = 0; !draft->context->mariadb && i < table->check_count; i++)
        last_number = higher_number(last_number, table->checks[i].name, table->name, check_infix);

    for (size_t i = 0; i < table->column_count; i++) {
        const struct column_def *def = draft->origins[i].def;
        if (def && def->check)
            add_check(draft, (struct check_constraint){def->column.name, def->check, true});
    }
    for (size_t i = 0; i < draft->action_count; i++) {
        if (draft->actions[i].kind == ACTION_ADD_CHECK)
            add_check(draft, draft->actions[i].check);
    }
    for (size_t i = 0; i < table->check_count; i++) {
        if (!table->checks[i].name)
            table->checks[i].name = name_check(draft, &last_number);
    }
}

static int by_name(const void *left, const void *right)
{
    const struct check_constraint *a = left, *b = right;
    return strcasecmp(a->name ? a->name : "", b->name ? b->name : "");
}

struct table *draft_copy_table(const struct table *model, struct table_name name,
                               const struct statement_context *context)
{
    struct table *table = table_clone(model);
    table->id = 0;
    table->db = arena_strdup(&table->arena, name.db);
    table->name = arena_strdup(&table->arena, name.name);
    table->foreign_key_count = 0;
    for (size_t i = 0; i < table->index_count; i++) {
        struct index *index = &table->indexes[i];
        index->says_hash &= !index->hashed; /* It keeps only the hashes that it needs. */
        draft_fit_key(table, context, index);
    }
    if (context->mariadb || !table->check_count)
        return table;
    qsort(table->checks, table->check_count, sizeof *table->checks, by_name);
    const char *stem = name_join(table->name, check_infix, &table->arena);
    for (size_t i = 0; i < table->check_count; i++)
        table->checks[i].name = name_numbered(stem, i + 1, &table->arena);
    return table;
}
