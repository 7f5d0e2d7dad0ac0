/* The lists that scripts/generate_collations.py reads from real servers, for collation.c. */
#pragma once

#include "base/mem.h"

struct collation_entry {
    unsigned id;
    const char *name;
};

/* Sorted by id. */
struct collation_list {
    const struct collation_entry *entries;
    size_t count;
};

extern const struct collation_list collation_list_mysql;
/* Those that MySQL lacks or names otherwise. */
extern const struct collation_list collation_list_mariadb;
/* One for each character set, as in MySQL 5.7 and MariaDB 10. */
extern const struct collation_list collation_list_defaults;
