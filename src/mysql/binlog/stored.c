#include "mysql/binlog/stored.h"

/* Gives a column its new number. False if it has none. */
static bool move(int *column, const int *places)
{
    *column = *column < 0 ? -1 : places[*column];
    return *column >= 0;
}

static void move_keys(struct table *table, const int *places)
{
    size_t kept = 0;
    for (size_t i = 0; i < table->index_count; i++) {
        struct index *index = &table->indexes[i];
        bool stays = true;
        for (size_t part = 0; part < index->part_count; part++)
            stays &= move(&index->parts[part].column, places);
        if (stays)
            table->indexes[kept++] = *index;
    }
    table->index_count = kept;
    kept = 0;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        struct foreign_key *key = &table->foreign_keys[i];
        bool stays = true;
        for (size_t part = 0; part < key->column_count; part++)
            stays &= move(&key->columns[part], places);
        if (stays)
            table->foreign_keys[kept++] = *key;
    }
    table->foreign_key_count = kept;
}

const struct table *stored_columns_of(const struct table *table)
{
    struct table *copy = table_clone(table);
    int *places = mem_alloc(table->column_count, sizeof *places);
    size_t kept = 0;
    for (size_t i = 0; i < table->column_count; i++) {
        places[i] = table->columns[i].generated == GENERATED_VIRTUAL ? -1 : (int)kept++;
        if (places[i] < 0)
            continue;
        copy->columns[places[i]] = copy->columns[i];
        copy->columns[places[i]].id = table_column_id(table, i);
    }
    copy->column_count = kept;
    move_keys(copy, places);
    free(places);
    return table_seal(copy);
}
