#include "model/catalog.h"

void catalog_free(struct catalog *catalog)
{
    for (size_t i = 0; i < catalog->tables.count; i++)
        table_unref(catalog->tables.entries[i].value);
    for (size_t i = 0; i < catalog->databases.count; i++)
        free(catalog->databases.entries[i].value);
    map_free(&catalog->tables);
    map_free(&catalog->databases);
    catalog->last_id = 0;
}

void catalog_merge(struct catalog *catalog, const struct catalog *from)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(from, &at));)
        catalog_put(catalog, table);
    for (size_t i = 0; i < from->databases.count; i++) {
        const struct map_entry *entry = &from->databases.entries[i];
        if (entry->value)
            catalog_set_database(catalog, entry->key, entry->value);
    }
}

const struct table *catalog_find(const struct catalog *catalog, const char *db, const char *name)
{
    return map_get_named(&catalog->tables, db, name);
}

void catalog_put(struct catalog *catalog, const struct table *table)
{
    if (table->id > catalog->last_id)
        catalog->last_id = table->id;
    void **slot = map_slot_named(&catalog->tables, table->db, table->name);
    const struct table *old = *slot;
    *slot = (void *)table_ref(table);
    table_unref(old);
}

const struct table *catalog_adopt(struct catalog *catalog, struct table *table)
{
    if (!table->id)
        table->id = ++catalog->last_id;
    catalog_put(catalog, table_seal(table));
    atomic_fetch_sub(&table->refs, 1); /* Not the last: the catalogue has one. */
    return table;
}

void catalog_remove(struct catalog *catalog, const char *db, const char *name)
{
    const struct table *old = catalog_find(catalog, db, name);
    if (old)
        *map_slot_named(&catalog->tables, db, name) = NULL;
    table_unref(old);
}

const struct table *catalog_next(const struct catalog *catalog, size_t *at)
{
    while (*at < catalog->tables.count) {
        const struct table *table = catalog->tables.entries[(*at)++].value;
        if (table)
            return table;
    }
    return NULL;
}

const char *catalog_database_collation(const struct catalog *catalog, const char *db)
{
    return map_get(&catalog->databases, db, strlen(db));
}

void catalog_set_database(struct catalog *catalog, const char *db, const char *collation)
{
    char *copy = mem_strdup(collation);
    void **slot = map_slot(&catalog->databases, db, strlen(db));
    free(*slot);
    *slot = copy;
}
