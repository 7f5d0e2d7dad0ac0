#include "oracle/redo/layout.h"

#include "oracle/value/types.h"

static const int ignored = LAYOUT_IGNORED;

static void add_name(struct redo_layout *layout, const char *name, const int *column)
{
    void **slot = map_slot(&layout->names, name, strlen(name));
    *slot = *slot ? *slot : (void *)column;
}

static void add_names(struct redo_layout *layout, const struct storage *storage)
{
    size_t number = 0;
    for (const struct storage_place *place = storage->places;
         place < storage->places + storage->place_count; place++) {
        if (place->kind == PLACE_VIRTUAL)
            add_name(layout, place->name, &ignored);
        else if (place->kind == PLACE_STORED && number < layout->number_count)
            add_name(layout, place->name, &layout->numbers[number]);
        number += place->kind != PLACE_VIRTUAL;
    }
}

struct redo_layout *redo_layout_new(const struct table *table)
{
    struct redo_layout *layout = mem_alloc(1, sizeof *layout);
    struct arena *arena = &layout->arena;
    layout->table = table_ref(table);
    layout->storage = storage_read(table, arena);
    layout->name_lens = arena_alloc(arena, table->column_count * sizeof *layout->name_lens);
    for (size_t i = 0; i < table->column_count; i++) {
        layout->name_lens[i] = strlen(table->columns[i].name);
        layout->has_lobs |= oracle_is_out_of_line(&table->columns[i].type);
    }
    for (size_t i = 0; i < layout->storage.place_count; i++) {
        const struct storage_place *place = &layout->storage.places[i];
        int column = place->kind == PLACE_STORED ? oracle_find_column(table, place->name) : -1;
        if (place->kind != PLACE_VIRTUAL)
            *ARENA_PUSH(arena, layout->numbers, layout->number_count) =
                column < 0 ? LAYOUT_IGNORED : column;
    }
    add_names(layout, &layout->storage);
    return layout;
}

void redo_layout_free(struct redo_layout *layout)
{
    if (!layout)
        return;
    table_unref(layout->table);
    map_free(&layout->names);
    arena_free(&layout->arena);
    free(layout);
}

int redo_layout_find(const struct redo_layout *layout, const char *name, size_t len)
{
    const int *column = map_get(&layout->names, name, len);
    bool is_oracles = len > 4 && memcmp(name, "SYS_", 4) == 0 && name[len - 1] == '$';
    return column ? *column : is_oracles ? LAYOUT_IGNORED : LAYOUT_UNKNOWN;
}

void redo_layout_add_later_names(struct redo_layout *layout, const struct table *today)
{
    struct storage storage = storage_read(today, &layout->arena);
    add_names(layout, &storage);
}
