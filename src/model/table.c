#include "model/table.h"

#include "model/name.h"

struct table *table_new(const char *db, const char *name)
{
    static atomic_uint_fast64_t last_serial;
    struct table *table = mem_alloc(1, sizeof *table);
    atomic_init(&table->refs, 1);
    table->serial = ++last_serial;
    table->db = arena_strdup(&table->arena, db);
    table->name = arena_strdup(&table->arena, name);
    return table;
}

static bool has_only_columns(const struct index *index)
{
    for (size_t i = 0; i < index->part_count; i++) {
        if (index->parts[i].column < 0)
            return false;
    }
    return index->part_count > 0;
}

static bool identifies_rows(const struct table *table, const struct index *index)
{
    if (index->kind > INDEX_UNIQUE)
        return false;
    for (size_t i = 0; i < index->part_count; i++) {
        int column = index->parts[i].column;
        if (table->columns[column].nullable ||
            table->columns[column].generated == GENERATED_VIRTUAL)
            return false;
    }
    return true;
}

const struct table *table_seal(struct table *table)
{
    table->identity = NULL;
    for (size_t i = 0; i < table->index_count; i++) {
        const struct index *index = &table->indexes[i];
        if (!has_only_columns(index))
            continue;
        if (index->kind == INDEX_PRIMARY || (!table->identity && identifies_rows(table, index)))
            table->identity = index;
    }
    return table;
}

const struct table *table_ref(const struct table *table)
{
    if (table)
        atomic_fetch_add_explicit(&((struct table *)table)->refs, 1, memory_order_relaxed);
    return table;
}

void table_unref(const struct table *table)
{
    struct table *owned = (struct table *)table;
    if (owned && atomic_fetch_sub(&owned->refs, 1) == 1) {
        arena_free(&owned->arena);
        free(owned);
    }
}

int table_find_column(const struct table *table, const char *name)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (name_equal(table->columns[i].name, name))
            return (int)i;
    }
    return -1;
}

bool index_has_column(const struct index *index, size_t column)
{
    for (size_t i = 0; index && i < index->part_count; i++) {
        if (index->parts[i].column == (int)column)
            return true;
    }
    return false;
}

bool table_row_has_key(const struct table *table, const struct cell *row)
{
    for (size_t i = 0; table->identity && i < table->identity->part_count; i++) {
        if (row[table->identity->parts[i].column].state != CELL_VALUE)
            return false;
    }
    return table->identity != NULL;
}

bool table_has_expressions(const struct table *table)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (table->columns[i].generated)
            return true;
    }
    for (size_t i = 0; i < table->index_count; i++) {
        for (size_t part = 0; part < table->indexes[i].part_count; part++) {
            if (table->indexes[i].parts[part].column < 0)
                return true;
        }
    }
    return table->check_count > 0;
}
