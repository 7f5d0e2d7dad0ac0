#include "engine/apply/binding.h"

#include "model/value.h"

#include <strings.h>

static bool check_column(const struct column *from, const struct column *to, struct error *err)
{
    if (!to) {
        error_format(err, ERROR_DRIFT, "the target has no column %s", from->name);
        return error_hint(err, from->name[0] == '@'
                                   ? "the log does not name this table's columns: give its CREATE "
                                     "TABLE of that time with --define FILE"
                                   : "add it there, or let migrate make the table again with "
                                     "--recopy and --existing drop");
    }
    if (to->generated && !from->generated)
        return error_set(err, ERROR_DRIFT,
                         "column %s is generated on the target, but not on the source", from->name);
    /* Other columns refuse a NULL or warn of it; these would make up a value. */
    if (from->nullable && !from->auto_increment &&
        (to->auto_increment || (!to->nullable && to->type.kind == TYPE_TIMESTAMP))) {
        error_format(err, ERROR_DRIFT,
                     "column %s may be NULL on the source, which the target would replace",
                     from->name);
        return error_hint(err, "give it the source's definition, or let migrate make the table "
                               "again with --existing drop");
    }
    if (fit_exists(&from->type, &to->type))
        return true;
    struct buf types = {0};
    type_describe(&to->type, &types);
    buf_str(&types, " on the target, which would not keep every value of the source's ");
    type_describe(&from->type, &types);
    error_format(err, ERROR_DRIFT, "column %s is %s", from->name, buf_text(&types));
    buf_free(&types);
    return error_hint(
        err, "give it the source's type, or let migrate make the table again with --existing drop");
}

/* Puts the columns into the source's order. `places` gets each old column's new place, or -1. */
static bool reorder(struct table *table, const struct table *source,
                    const struct binding_rules *rules, int *places, struct error *err)
{
    struct column *columns = NULL;
    size_t count = 0;
    for (size_t i = 0; i < table->column_count; i++)
        places[i] = -1;
    for (size_t i = 0; i < source->column_count; i++) {
        const char *name = source->columns[i].name;
        name = rules->column_name ? rules->column_name(name, &table->arena) : name;
        int at = i < table->column_count && strcmp(table->columns[i].name, name) == 0
                     ? (int)i
                     : table_find_column(table, name);
        if (!check_column(&source->columns[i], at < 0 ? NULL : &table->columns[at], err) || at < 0)
            return false;
        *ARENA_PUSH(&table->arena, columns, count) = table->columns[at];
        places[at] = (int)i;
    }
    table->columns = columns;
    table->column_count = count;
    table->foreign_key_count = 0;
    /* A key on a column that only the target has is of no use for finding rows. */
    for (size_t i = 0; i < table->index_count; i++) {
        struct index *index = &table->indexes[i];
        for (struct index_part *part = index->parts; part < index->parts + index->part_count;
             part++) {
            part->column = part->column < 0 ? -1 : places[part->column];
            if (part->column < 0 && index->kind == INDEX_PRIMARY)
                index->kind = INDEX_UNIQUE;
        }
    }
    return true;
}

static void mark_unique(struct binding *binding)
{
    const struct table *table = binding->table;
    for (const struct index *index = table->indexes; index < table->indexes + table->index_count;
         index++) {
        for (size_t i = 0;
             index->kind <= INDEX_UNIQUE && index != table->identity && i < index->part_count;
             i++) {
            int at = index->parts[i].column;
            if (at >= 0 && !table->columns[at].generated)
                binding->unique[at] = true;
            else
                memset(binding->unique, true, table->column_count);
        }
    }
}

static void mark_cascades(struct binding *binding, const struct table *table,
                          const struct table *child)
{
    for (size_t i = 0; i < child->foreign_key_count; i++) {
        const struct foreign_key *key = &child->foreign_keys[i];
        if (strcasecmp(key->parent_table, table->name) != 0 ||
            strcasecmp(key->parent_db, table->db) != 0)
            continue;
        binding->delete_cascades |= key->on_delete != FK_RESTRICT;
        for (size_t part = 0; foreign_key_acts(key) && part < key->column_count; part++) {
            int at = table_find_column(table, key->parent_columns[part]);
            if (at < 0)
                continue;
            binding->referred[at] = true;
            binding->update_cascades[at] |= key->on_update != FK_RESTRICT;
        }
    }
}

static bool has_same_action(const struct table *source, const struct foreign_key *wanted,
                            const struct table *target)
{
    for (const struct foreign_key *key = target->foreign_keys;
         key < target->foreign_keys + target->foreign_key_count; key++) {
        bool same = key->on_delete == wanted->on_delete && key->on_update == wanted->on_update &&
                    key->column_count == wanted->column_count &&
                    strcasecmp(key->parent_db, wanted->parent_db) == 0 &&
                    strcasecmp(key->parent_table, wanted->parent_table) == 0;
        for (size_t i = 0; same && i < key->column_count; i++)
            same = table_find_column(target, source->columns[wanted->columns[i]].name) ==
                   key->columns[i];
        if (same)
            return true;
    }
    return false;
}

bool binding_check_actions(const struct table *source, const struct table *target,
                           struct error *err)
{
    for (size_t i = 0; i < source->foreign_key_count; i++) {
        const struct foreign_key *key = &source->foreign_keys[i];
        if (!foreign_key_acts(key) || has_same_action(source, key, target))
            continue;
        error_format(
            err, ERROR_DRIFT,
            "the target lacks the foreign key to %s.%s, whose cascades are not in the source's log",
            key->parent_db, key->parent_table);
        return error_hint(err, "add it there with the same ON DELETE and ON UPDATE");
    }
    for (size_t i = 0; i < target->foreign_key_count; i++) {
        const struct foreign_key *key = &target->foreign_keys[i];
        if (!foreign_key_acts(key) || has_same_action(target, key, source))
            continue;
        error_format(err, ERROR_DRIFT,
                     "only the target has a foreign key to %s.%s, whose cascades would change rows "
                     "that the source keeps",
                     key->parent_db, key->parent_table);
        return error_hint(err, "drop it there, and add it again at the switch-over");
    }
    return true;
}

static void plan_fits(struct binding *binding, struct table *table, const struct table *source,
                      const struct lossy *lossy)
{
    for (size_t i = 0; i < table->column_count; i++) {
        const struct column *from = &source->columns[i], *to = &table->columns[i];
        binding->doubtful[i] = from->generated && !to->generated && !table->identity;
        bool is_free = fit_is_free(&from->type, &to->type);
        if (!binding->fits && (!is_free || binding->doubtful[i]))
            binding->fits =
                arena_zalloc(&table->arena, table->column_count * sizeof *binding->fits);
        if (is_free)
            continue;
        binding->fits[i] = (struct fit){&from->type, &to->type};
        for (enum loss kind = 0; lossy && kind < LOSS_COUNT; kind++)
            binding->fits[i].policies[kind] =
                (uint8_t)lossy_policy(lossy, binding->source, from->name, kind);
    }
}

struct binding *binding_new(const struct table *source, const struct table *target,
                            const struct binding_rules *rules, struct error *err)
{
    struct table *table = table_clone(target);
    int *places = mem_alloc(table->column_count, sizeof *places);
    bool ok = reorder(table, source, rules, places, err);
    free(places);
    if (!ok) {
        table_unref(table);
        return NULL;
    }
    struct binding *binding = mem_alloc(1, sizeof *binding);
    binding->update_cascades = arena_zalloc(&table->arena, table->column_count);
    binding->referred = arena_zalloc(&table->arena, table->column_count);
    binding->unique = arena_zalloc(&table->arena, table->column_count);
    /* Another kind of server has a sequence as a table, whose one row each insert replaces. */
    table->sequence |= source->sequence && table->columns->type.native;
    binding->table = table_seal(table);
    /* Merging may delete a row and insert it again, which would lose what only the target has. */
    binding->merges = table->identity && table->column_count == target->column_count &&
                      !table->versioned && !table->sequence;
    mark_unique(binding);
    for (size_t i = 0; i < rules->child_count; i++)
        mark_cascades(binding, source, rules->children[i]);
    binding->source = (struct name){arena_strdup(&table->arena, rules->source.db),
                                    arena_strdup(&table->arena, rules->source.name)};
    binding->doubtful = arena_zalloc(&table->arena, table->column_count);
    plan_fits(binding, table, source, rules->lossy);
    return binding;
}

void binding_free(struct binding *binding)
{
    if (binding)
        table_unref(binding->table);
    free(binding);
}

const struct cell *binding_fit(const struct binding *binding, const struct cell *row, bool is_old,
                               struct arena *arena, const uint8_t **losses)
{
    size_t count = binding->table->column_count;
    struct cell *cells = memcpy(arena_alloc(arena, count * sizeof *row), row, count * sizeof *row);
    uint8_t *found = NULL;
    for (size_t i = 0; i < count; i++) {
        if (is_old && binding->doubtful[i])
            cells[i].state = CELL_ABSENT;
        unsigned lost = binding->fits[i].from ? fit_value(&binding->fits[i], &cells[i], arena) : 0;
        if (lost && !found)
            *losses = found = arena_zalloc(arena, count);
        if (lost)
            found[i] = (uint8_t)lost;
    }
    return cells;
}

bool binding_stops_at(const struct binding *binding, size_t column, enum loss kind)
{
    enum loss_policy policy = binding->fits[column].policies[kind];
    return policy == LOSS_STOP ||
           (policy == LOSS_TO_NULL && !binding->table->columns[column].nullable);
}

static bool cascades(const struct binding *binding, const struct table *types,
                     const struct change *change)
{
    if (!change->before || change->flags & CHANGE_NO_CASCADE)
        return false;
    if (!change->after)
        return binding->delete_cascades;
    for (size_t i = 0; i < binding->table->column_count; i++) {
        if (binding->update_cascades[i] && change->after[i].state != CELL_ABSENT &&
            !value_equal(&types->columns[i].type, &change->before[i], &change->after[i]))
            return true;
    }
    return false;
}

bool binding_cascades(const struct binding *binding, const struct change *change)
{
    return cascades(binding, binding->table, change);
}

bool binding_cascades_by(const struct binding *binding, const struct change *change, size_t column)
{
    return binding->referred[column] && cascades(binding, change->table, change);
}
