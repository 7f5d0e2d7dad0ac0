#include "mysql/value/collation.h"

#include "mysql/value/collation_table.h"

#include <assert.h>

enum {
    FIRST_MYSQL_WITH_0900 = 80001,
    FIRST_MARIADB_WITH_UCA1400_DEFAULT = 110500,
    /* MariaDB numbers its uca1400 collations in blocks, each led by the plain _ai_ci one. */
    UCA1400_FIRST_ID = 2048,
    UCA1400_BLOCK_SIZE = 256,
};

/* Newer than the MariaDB that the table is generated from. */
static const struct collation_entry mariadb_11_entries[] = {
    {579, "utf8mb3_general1400_as_ci"},
    {611, "utf8mb4_general1400_as_ci"},
};
static const struct collation_list mariadb_11 = {mariadb_11_entries, COUNT_OF(mariadb_11_entries)};

static const char *find_id(const struct collation_list *list, unsigned id)
{
    size_t low = 0, high = list->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (list->entries[middle].id == id)
            return list->entries[middle].name;
        if (list->entries[middle].id < id)
            low = middle + 1;
        else
            high = middle;
    }
    return NULL;
}

const char *collation_name(unsigned id, bool mariadb)
{
    const char *name = mariadb ? find_id(&collation_list_mariadb, id) : NULL;
    if (mariadb && !name)
        name = find_id(&mariadb_11, id);
    return name ? name : find_id(&collation_list_mysql, id);
}

const struct charset *collation_charset(const char *collation)
{
    char name[16];
    size_t len = strcspn(collation, "_");
    if (len >= sizeof name)
        return NULL;
    memcpy(name, collation, len);
    name[len] = '\0';
    return charset_find(name);
}

static bool belongs_to(const char *collation, const struct charset *charset)
{
    size_t len = strlen(charset->name);
    return strncmp(collation, charset->name, len) == 0 && collation[len] == '_';
}

static const char *uca1400_default(const struct charset *charset)
{
    for (unsigned id = UCA1400_FIRST_ID;; id += UCA1400_BLOCK_SIZE) {
        const char *name = find_id(&collation_list_mariadb, id);
        if (!name || belongs_to(name, charset))
            return name;
    }
}

const char *collation_default(const struct charset *charset, bool mariadb, unsigned version)
{
    if (!mariadb && version >= FIRST_MYSQL_WITH_0900 && charset == charset_utf8mb4)
        return "utf8mb4_0900_ai_ci";
    const char *name = NULL;
    if (mariadb && version >= FIRST_MARIADB_WITH_UCA1400_DEFAULT)
        name = uca1400_default(charset);
    for (size_t i = 0; !name && i < collation_list_defaults.count; i++) {
        if (belongs_to(collation_list_defaults.entries[i].name, charset))
            name = collation_list_defaults.entries[i].name;
    }
    assert(name);
    return name;
}
