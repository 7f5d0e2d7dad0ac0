/*
 * The databases and tables of a source at one place in its log. It need not be complete: a table
 * that it lacks is simply not known. Names are compared byte for byte. One thread at a time.
 */
#pragma once

#include "base/map.h"
#include "model/table.h"

struct catalog {
    struct map tables;    /* Values are sealed tables; each holds a reference. */
    struct map databases; /* Keyed by name; values are default collations. */
    uint64_t last_id;
};

void catalog_free(struct catalog *catalog);
/* Adds all of `from`, replacing what has the same name. */
void catalog_merge(struct catalog *catalog, const struct catalog *from);

const struct table *catalog_find(const struct catalog *catalog, const char *db, const char *name);
/* Takes a reference of its own, and replaces a table of the same name. */
void catalog_put(struct catalog *catalog, const struct table *table);
/* Seals `table`, gives it a new id if it has none, and takes over the caller's reference. */
const struct table *catalog_adopt(struct catalog *catalog, struct table *table);
void catalog_remove(struct catalog *catalog, const char *db, const char *name);
/* for (size_t at = 0; (table = catalog_next(catalog, &at));). The loop may change the catalogue. */
const struct table *catalog_next(const struct catalog *catalog, size_t *at);

/* NULL if the database is not known. */
const char *catalog_database_collation(const struct catalog *catalog, const char *db);
/* NULL forgets the database, but not its tables. */
void catalog_set_database(struct catalog *catalog, const char *db, const char *collation);
