/* What each server of the MySQL family has, by its version or by its own account. */
#pragma once

#include "base/map.h"

enum flavour {
    FLAVOUR_MYSQL,
    FLAVOUR_MARIADB,
    FLAVOUR_OCEANBASE,
};

struct platform {
    enum flavour flavour;
    unsigned version;               /* As 80402, 101119 or 40305. */
    const char *product;            /* For messages. */
    const struct map *collations;   /* All that it has, if it was asked. Otherwise NULL. */
    bool chooses_utf8mb4_collation; /* It has default_collation_for_utf8mb4. */
};

enum ability {
    ABILITY_OF_MYSQL,   /* What no other flavour has, in any version. */
    ABILITY_OF_MYSQL_8, /* Likewise. */
    ABILITY_OF_MARIADB, /* Likewise. */
    ABILITY_OF_MYSQL_OR_MARIADB,
    ABILITY_CHECKS,
    ABILITY_UNENFORCED_CHECKS,
    ABILITY_DEFAULT_EXPRESSIONS,
    ABILITY_LARGE_DEFAULTS, /* For TEXT, BLOB and JSON. */
    ABILITY_DESCENDING_INDEXES,
    ABILITY_FUNCTIONAL_INDEXES,
    ABILITY_FULLTEXT,
    ABILITY_VECTOR_INDEXES,
    ABILITY_INVISIBLE_COLUMNS,
    ABILITY_INVISIBLE_INDEXES,
    ABILITY_IGNORED_INDEXES,
    ABILITY_SRID,
    ABILITY_JSON_TYPE,
    ABILITY_UUID_TYPE,
    ABILITY_INET4_TYPE,
    ABILITY_INET6_TYPE,
    ABILITY_VECTOR_TYPE,
    ABILITY_MODERN_QUERIES, /* WITH, and window functions. */
    ABILITY_SET_OPERATIONS, /* INTERSECT and EXCEPT. */
    ABILITY_JSON_TABLE,
    ABILITY_FLOAT_CASTS,
    ABILITY_MYSQL_8_FUNCTIONS,
    ABILITY_EVENTS,
    ABILITY_COUNT,
};

bool platform_has(const struct platform *platform, enum ability ability);
/* The collation itself if it has that, else the nearest, perhaps of utf8mb4. */
const char *platform_collation(const struct platform *platform, const char *collation,
                               struct arena *arena);
bool platform_has_charset(const struct platform *platform, const char *charset);
