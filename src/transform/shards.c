#include "transform/shards.h"

#include "model/name.h"

#include <xxhash.h>

void shards_add_others(struct shards *shards, const struct stage *stage,
                       const struct catalog *catalog, struct name shard)
{
    struct arena arena = {0};
    struct name target = stage_rename(stage, shard, &arena);
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));) {
        if (!stage_merges(stage, table) ||
            !selection_has_table(&stage->selection, table->db, table->name) ||
            (strcmp(table->db, shard.db) == 0 && strcmp(table->name, shard.name) == 0))
            continue;
        struct name its = stage_rename(stage, (struct name){table->db, table->name}, &arena);
        if (strcmp(its.db, target.db) == 0 && strcmp(its.name, target.name) == 0)
            *ARRAY_PUSH(shards->items, shards->count) = stage_reshape(stage, table);
    }
    arena_free(&arena);
}

void shards_free(struct shards *shards)
{
    for (size_t i = 0; i < shards->count; i++)
        table_unref(shards->items[i]);
    free(shards->items);
}

const char *shards_filler(const struct column *column)
{
    const struct type *type = &column->type;
    if (column->default_value || column->nullable)
        return column->default_value ? column->default_value : "NULL";
    if (type->kind <= TYPE_DOUBLE && !column->auto_increment)
        return "0";
    return type->kind == TYPE_TEXT && type->form <= FORM_FIXED ? "''" : NULL;
}

bool shards_column_holds(const struct column *wider, const struct column *column)
{
    const struct type *to = &wider->type, *from = &column->type;
    return type_can_hold(to, from) && (to->kind == from->kind || to->kind == TYPE_INT) &&
           to->scale == from->scale && to->form == from->form && to->length >= from->length &&
           to->size >= from->size && to->nonnegative <= from->nonnegative &&
           !to->charset == !from->charset;
}

static bool refuse_types(const struct table *shard, const struct column *own,
                         const struct column *shared, struct error *err)
{
    struct buf types = {0};
    type_describe(&own->type, &types);
    buf_str(&types, ", but in another shard ");
    type_describe(&shared->type, &types);
    error_format(err, ERROR_CONFIG, "%s.%s.%s is %s", shard->db, shard->name, own->name,
                 buf_text(&types));
    buf_free(&types);
    return error_hint(err, "give it one type in all shards, then run the same command again");
}

/* `shared` borrows from the shards. */
static bool add_columns(struct table *shared, const struct table *shard, struct error *err)
{
    for (const struct column *own = shard->columns; own < shard->columns + shard->column_count;
         own++) {
        int at = table_find_column(shared, own->name);
        if (at < 0) {
            *ARENA_PUSH(&shared->arena, shared->columns, shared->column_count) = *own;
            continue;
        }
        struct column *column = &shared->columns[at];
        if (!shards_column_holds(column, own) && !shards_column_holds(own, column))
            return refuse_types(shard, own, column, err);
        if (!shards_column_holds(column, own))
            column->type = own->type;
        column->nullable |= own->nullable;
        column->auto_increment &= own->auto_increment;
    }
    return true;
}

static bool is_same_index(const struct table *a, const struct index *index, const struct table *b,
                          const struct index *other)
{
    bool same = index->kind == other->kind && index->part_count == other->part_count;
    for (size_t i = 0; same && i < index->part_count; i++) {
        const struct index_part *x = &index->parts[i], *y = &other->parts[i];
        same = x->prefix == y->prefix && (x->column < 0) == (y->column < 0) &&
               (x->column < 0 ? strcmp(x->expression, y->expression) == 0
                              : name_equal(a->columns[x->column].name, b->columns[y->column].name));
    }
    return same;
}

/* The first shard's columns are the first of `shared`, so its indexes fit as they are. */
static void keep_common(struct table *shared, const struct table *shard)
{
    size_t count = shared->index_count;
    shared->index_count = 0;
    for (size_t i = 0; i < count; i++) {
        bool is_common = false;
        for (size_t at = 0; !is_common && at < shard->index_count; at++)
            is_common = is_same_index(shared, &shared->indexes[i], shard, &shard->indexes[at]);
        if (is_common)
            shared->indexes[shared->index_count++] = shared->indexes[i];
    }
    for (struct column *column = shared->columns; column < shared->columns + shared->column_count;
         column++) {
        if (column->nullable || table_find_column(shard, column->name) >= 0)
            continue;
        column->auto_increment = false;
        column->default_value = shards_filler(column);
        column->nullable = !column->default_value;
    }
}

static uint32_t id_of(const char *name, struct arena *arena)
{
    name = name_lower(name, arena);
    return (uint32_t)XXH3_64bits(name, strlen(name)) | 1;
}

/* The first gives the names of indexes and so on. It must not depend on whose change this is. */
static const struct table *find_first(const struct shards *others, const struct table *own)
{
    const struct table *first = own;
    for (size_t i = 0; i < others->count; i++) {
        const struct table *table = others->items[i];
        int order = first ? strcmp(table->db, first->db) : -1;
        if (order < 0 || (!order && strcmp(table->name, first->name) < 0))
            first = table;
    }
    return first;
}

const struct table *shards_join(const struct shards *others, const struct table *own,
                                struct name name, struct error *err)
{
    const struct table *first = find_first(others, own), *keyed = NULL;
    struct table *shared = table_clone(first);
    size_t count = others->count + (own != NULL);
    bool ok = true;
    for (size_t i = 0; ok && i < count; i++)
        ok = add_columns(shared, i < others->count ? others->items[i] : own, err);
    for (size_t i = 0; ok && i < count; i++) {
        const struct table *shard = i < others->count ? others->items[i] : own;
        keep_common(shared, shard);
        keyed = shard->identity ? shard : keyed;
    }
    for (size_t i = 0; i < shared->column_count; i++)
        shared->columns[i].id = id_of(shared->columns[i].name, &shared->arena);
    shared->db = name.db;
    shared->name = name.name;
    if (ok && keyed && !table_seal(shared)->identity) {
        error_format(err, ERROR_CONFIG, "the key of %s.%s is not that of the other shards",
                     keyed->db, keyed->name);
        ok = error_hint(err, "give all shards the same key, then run the same command again");
    }
    const struct table *joined = ok ? table_seal(table_clone(shared)) : NULL;
    table_unref(shared);
    return joined;
}
