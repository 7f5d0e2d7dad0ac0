/* What each kind of statement does to the catalogue. One table's own changes are in draft.h. */
#include "mysql/ddl/ddl.h"

#include "mysql/ddl/draft/draft.h"

struct apply {
    struct statement *statement;
    const struct tree *tree;
    struct catalog *catalog;
    struct error *err;
};

static const struct table *find(const struct apply *apply, struct table_name name)
{
    return name.name ? catalog_find(apply->catalog, name.db, name.name) : NULL;
}

/* Replaces `before` by `after`, which is unsealed and is taken over. Either may be NULL. */
static void change(struct apply *apply, const struct table *before, struct table *after)
{
    if (!before && !after)
        return;
    statement_add_change(apply->statement, before, after);
    if (before)
        catalog_remove(apply->catalog, before->db, before->name);
    if (after)
        catalog_adopt(apply->catalog, after);
}

static void touch(struct apply *apply, const struct table *table)
{
    if (table)
        statement_add_change(apply->statement, table, table);
}

static void undo_changes(struct apply *apply)
{
    struct statement *statement = apply->statement;
    while (statement->change_count) {
        const struct table_change *last = &statement->changes[--statement->change_count];
        if (last->after)
            catalog_remove(apply->catalog, last->after->db, last->after->name);
        if (last->before)
            catalog_put(apply->catalog, last->before);
        table_unref(last->before);
        table_unref(last->after);
    }
}

static bool expect_free(struct apply *apply, struct table_name name)
{
    return !find(apply, name) ||
           error_set(apply->err, ERROR_DRIFT, "there is a table %s.%s already", name.db, name.name);
}

/* Foreign keys follow their parents */

static bool refers_to(const struct foreign_key *key, struct table_name name)
{
    return name.name && strcmp(key->parent_table, name.name) == 0 &&
           strcmp(key->parent_db, name.db) == 0;
}

/* Only InnoDB tells the keys that refer to a table of its new name. */
static bool leads_its_children(const struct apply *apply, struct table_name name)
{
    const struct statement *statement = apply->statement;
    const struct table *table = find(apply, name);
    for (size_t i = statement->change_count; i--;) {
        const struct table *before = statement->changes[i].before;
        if (before && strcmp(before->db, name.db) == 0 && strcmp(before->name, name.name) == 0)
            table = statement->changes[i].after;
    }
    return !table || !table->engine || strcmp(table->engine, "InnoDB") == 0;
}

/* The parent's name once the statement has run. */
static struct table_name final_parent(const struct apply *apply, struct foreign_key key)
{
    const struct tree *tree = apply->tree;
    struct table_name parent = {key.parent_db, key.parent_table};
    if (!leads_its_children(apply, parent))
        return parent;
    if (tree->new_name.name && refers_to(&key, tree->names[0]))
        return tree->new_name;
    for (size_t i = 0; i + 1 < tree->name_count; i += 2) {
        if (refers_to(&key, tree->names[i])) {
            key.parent_db = tree->names[i + 1].db;
            key.parent_table = tree->names[i + 1].name;
        }
    }
    return (struct table_name){key.parent_db, key.parent_table};
}

static const char *final_parent_column(const struct apply *apply, const struct foreign_key *key,
                                       size_t at)
{
    if (!refers_to(key, apply->tree->names[0]))
        return key->parent_columns[at];
    return draft_new_column_name(apply->tree, key->parent_columns[at]);
}

static bool is_subject(const struct tree *tree, const struct foreign_key *key)
{
    for (size_t i = 0; i < tree->name_count; i++) {
        if (refers_to(key, tree->names[i]))
            return true;
    }
    return false;
}

static bool has_renamed_parent(const struct apply *apply, const struct table *table)
{
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        if (!is_subject(apply->tree, key))
            continue;
        if (!refers_to(key, final_parent(apply, *key)))
            return true;
        for (size_t k = 0; k < key->column_count; k++) {
            if (strcmp(final_parent_column(apply, key, k), key->parent_columns[k]) != 0)
                return true;
        }
    }
    return false;
}

static void follow_parent_tables(const struct apply *apply, struct table *table)
{
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        struct foreign_key *key = &table->foreign_keys[i];
        struct table_name parent = final_parent(apply, *key);
        key->parent_db = arena_strdup(&table->arena, parent.db);
        key->parent_table = arena_strdup(&table->arena, parent.name);
    }
}

static bool is_result(const struct apply *apply, const struct table *table)
{
    for (size_t i = 0; i < apply->statement->change_count; i++) {
        if (apply->statement->changes[i].after == table)
            return true;
    }
    return false;
}

/* The subjects themselves have been seen to. */
static void update_children(struct apply *apply)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(apply->catalog, &at));) {
        if (!has_renamed_parent(apply, table) || is_result(apply, table))
            continue;
        struct table *child = table_clone(table);
        for (size_t i = 0; i < child->foreign_key_count; i++) {
            struct foreign_key *key = &child->foreign_keys[i];
            for (size_t k = 0; k < key->column_count; k++)
                key->parent_columns[k] =
                    arena_strdup(&child->arena, final_parent_column(apply, key, k));
        }
        follow_parent_tables(apply, child);
        change(apply, table, child);
    }
}

/* Tables */

/* NULL gives NULL. */
static struct table *copy_as(const struct apply *apply, const struct table *model,
                             struct table_name name)
{
    return model ? draft_copy_table(model, name, &apply->statement->context) : NULL;
}

static bool create_table(struct apply *apply)
{
    const struct tree *tree = apply->tree;
    const struct table *existing = find(apply, tree->names[0]);
    if (existing && tree->conditional)
        return true;
    if (!tree->or_replace && !expect_free(apply, tree->names[0]))
        return false;
    struct table *table = copy_as(apply, find(apply, tree->like), tree->names[0]);
    if (!tree->like.name && !tree->from_query) {
        table = draft_build(apply->statement, NULL, apply->catalog, apply->err);
        if (!table)
            return false;
    }
    change(apply, existing, NULL);
    change(apply, NULL, table);
    return true;
}

static void settle_partner(struct apply *apply, const struct table *subject)
{
    const struct tree *tree = apply->tree;
    if (tree->partner_role == PARTNER_EXCHANGED) {
        touch(apply, find(apply, tree->partner));
    } else if (tree->partner_role == PARTNER_ABSORBED) {
        change(apply, find(apply, tree->partner), NULL);
    } else if (tree->partner_role == PARTNER_CREATED && subject) {
        struct table *partner = copy_as(apply, subject, tree->partner);
        partner->partitioning = NULL;
        change(apply, NULL, partner);
    }
}

/* Only then must every other table be looked at. */
static bool may_rename(const struct tree *tree)
{
    for (size_t i = 0; i < tree->action_count; i++) {
        const struct action *action = &tree->actions[i];
        if (action->kind == ACTION_RENAME_COLUMN || action->kind == ACTION_CHANGE_COLUMN)
            return true;
    }
    return tree->new_name.name != NULL;
}

static bool alter_table(struct apply *apply)
{
    const struct tree *tree = apply->tree;
    const struct table *old = find(apply, tree->names[0]);
    if (!old && tree->conditional && find(apply, tree->new_name))
        return true;
    if ((find(apply, tree->new_name) != old && !expect_free(apply, tree->new_name)) ||
        (tree->partner_role == PARTNER_CREATED && !expect_free(apply, tree->partner)))
        return false;

    struct table *table = NULL;
    if (tree->rows_only) {
        touch(apply, old);
    } else if (old) {
        table = draft_build(apply->statement, old, apply->catalog, apply->err);
        if (!table)
            return false;
        if (tree->new_name.name) {
            draft_rename_table(table, tree->new_name, &apply->statement->context);
            follow_parent_tables(apply, table);
        }
        change(apply, old, table);
    }
    settle_partner(apply, table);
    if (!apply->statement->keeps_columns && may_rename(tree))
        update_children(apply);
    return true;
}

static bool rename_tables(struct apply *apply)
{
    const struct tree *tree = apply->tree;
    for (size_t i = 0; i + 1 < tree->name_count; i += 2) {
        const struct table *old = find(apply, tree->names[i]);
        if ((old || !tree->conditional) && !expect_free(apply, tree->names[i + 1])) {
            undo_changes(apply);
            return false;
        }
        if (!old)
            continue;
        struct table *table = table_clone(old);
        draft_rename_table(table, tree->names[i + 1], &apply->statement->context);
        if (!is_result(apply, old))
            follow_parent_tables(apply, table);
        change(apply, old, table);
    }
    update_children(apply);
    return true;
}

static bool has_child(const struct apply *apply, const struct table *parent)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(apply->catalog, &at));) {
        for (size_t i = 0; table != parent && i < table->foreign_key_count; i++) {
            if (refers_to(&table->foreign_keys[i], (struct table_name){parent->db, parent->name}))
                return true;
        }
    }
    return false;
}

static void drop_tables(struct apply *apply)
{
    /* MySQL 5.7 logs the whole list, with an error, if a foreign key saved part of it. */
    const struct statement_context *context = &apply->statement->context;
    bool spares_parents = context->failed && !context->mariadb && !context->no_foreign_key_checks;
    for (size_t i = 0; i < apply->tree->name_count; i++) {
        const struct table *table = find(apply, apply->tree->names[i]);
        if (table && (table->sequence || apply->tree->sequence != TOGGLE_ON) &&
            !(spares_parents && has_child(apply, table)))
            change(apply, table, NULL);
    }
}

/* Databases */

static void drop_database(struct apply *apply)
{
    const char *db = apply->tree->names[0].db;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(apply->catalog, &at));) {
        if (strcmp(table->db, db) == 0)
            change(apply, table, NULL);
    }
    catalog_set_database(apply->catalog, db, NULL);
}

static bool define_database(struct apply *apply, bool is_new)
{
    const struct tree *tree = apply->tree;
    struct draft draft = {.table.db = tree->names[0].db,
                          .catalog = apply->catalog,
                          .context = &apply->statement->context,
                          .arena = &apply->statement->arena,
                          .err = apply->err};
    if (tree->conditional && catalog_database_collation(apply->catalog, draft.table.db))
        return true;
    const char *server = draft.context->server_collation, *collation = NULL;
    if (!draft_choose_collation(&draft, &tree->collation,
                                is_new ? server : draft_database_collation(&draft, draft.table.db),
                                server, &collation))
        return error_wrap(apply->err, "database %s", draft.table.db);
    if (tree->or_replace)
        drop_database(apply);
    catalog_set_database(apply->catalog, draft.table.db, collation);
    return true;
}

bool ddl_apply(struct statement *statement, struct catalog *catalog, struct error *err)
{
    struct apply apply = {statement, statement->tree, catalog, err};
    if (!apply.tree)
        return true;
    switch (statement->kind) {
    case STATEMENT_CREATE_DATABASE:
    case STATEMENT_ALTER_DATABASE:
        return define_database(&apply, statement->kind == STATEMENT_CREATE_DATABASE);
    case STATEMENT_DROP_DATABASE:
        drop_database(&apply);
        return true;
    case STATEMENT_CREATE_TABLE:
        return create_table(&apply);
    case STATEMENT_DML:
        return !apply.tree->from_query || create_table(&apply);
    case STATEMENT_ALTER_TABLE:
    case STATEMENT_INDEX:
    case STATEMENT_TRUNCATE:
        return alter_table(&apply);
    case STATEMENT_RENAME_TABLE:
        return rename_tables(&apply);
    case STATEMENT_DROP_TABLE:
        drop_tables(&apply);
        return true;
    default:
        return true;
    }
}
