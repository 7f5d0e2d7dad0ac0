#include "model/batch.h"

struct batch *batch_new(void)
{
    struct batch *batch = mem_alloc(1, sizeof *batch);
    atomic_init(&batch->refs, 1);
    return batch;
}

struct batch *batch_ref(struct batch *batch)
{
    atomic_fetch_add(&batch->refs, 1);
    return batch;
}

void batch_unref(struct batch *batch)
{
    if (!batch || atomic_fetch_sub(&batch->refs, 1) > 1)
        return;
    for (size_t i = 0; i < batch->table_count; i++)
        table_unref(batch->tables[i]);
    for (size_t i = 0; i < batch->statement_count; i++)
        statement_free(batch->statements[i]);
    free(batch->changes);
    arena_free(&batch->arena);
    free(batch);
}

void batch_hold(struct batch *batch, const struct table *table)
{
    /* Looking a little way back catches the usual repeats; holding a table twice is harmless. */
    for (size_t i = batch->table_count; i > 0 && i + 8 > batch->table_count; i--) {
        if (batch->tables[i - 1] == table)
            return;
    }
    *ARENA_PUSH(&batch->arena, batch->tables, batch->table_count) = table_ref(table);
}

void batch_add_statement(struct batch *batch, const struct txn *txn, struct statement *statement)
{
    *ARENA_PUSH(&batch->arena, batch->statements, batch->statement_count) = statement;
    batch->arena.used += statement->arena.used; /* So that it counts towards the batch's size. */
    batch_add(batch, CHANGE_STATEMENT, txn)->statement = statement;
}

void batch_add_edit(struct batch *batch, const struct catalog *catalog, const char *db,
                    const char *name)
{
    struct arena *arena = &batch->arena;
    struct catalog_edit edit = {.db = arena_strdup(arena, db), .name = arena_strdup(arena, name)};
    if (name)
        edit.table = catalog_find(catalog, db, name);
    else
        edit.collation = arena_strdup(arena, catalog_database_collation(catalog, db));
    if (edit.table)
        batch_hold(batch, edit.table);
    *ARENA_PUSH(arena, batch->edits, batch->edit_count) = edit;
}

void batch_add_catalog(struct batch *batch, const struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->databases.count; i++)
        batch_add_edit(batch, catalog, catalog->databases.entries[i].key, NULL);
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));)
        batch_add_edit(batch, catalog, table->db, table->name);
}

void batch_replay_edits(const struct batch *batch, struct catalog *catalog)
{
    for (size_t i = 0; i < batch->edit_count; i++) {
        const struct catalog_edit *edit = &batch->edits[i];
        if (!edit->name)
            catalog_set_database(catalog, edit->db, edit->collation);
        else if (edit->table)
            catalog_put(catalog, edit->table);
        else
            catalog_remove(catalog, edit->db, edit->name);
    }
}

void catalog_edit_pack(const struct catalog_edit *edit, struct buf *out)
{
    if (edit->table)
        table_pack(edit->table, out);
    else if (edit->collation)
        buf_str(out, edit->collation);
}

bool catalog_edit_replay(struct catalog *catalog, const char *db, const char *name,
                         const void *bytes, size_t len)
{
    if (!name) {
        char *collation = len ? mem_strndup(bytes, len) : NULL;
        catalog_set_database(catalog, db, collation);
        free(collation);
        return true;
    }
    catalog_remove(catalog, db, name);
    struct cursor cur = cursor_over(bytes, len);
    struct table *table = len ? table_unpack(&cur) : NULL;
    if (table)
        catalog_adopt(catalog, table);
    return table || !len;
}
