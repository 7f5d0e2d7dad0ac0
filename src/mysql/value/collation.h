/* The collations of MySQL 5.0 to 9 and of MariaDB, by the numbers and names that they log. */
#pragma once

#include "base/charset.h"

/* Such as "utf8mb4_bin" or "binary"; utf8 is called utf8mb3. NULL for an unknown number. */
const char *collation_name(unsigned id, bool mariadb);

/* The character set that a collation's name begins with. NULL for "binary" or an unknown one. */
const struct charset *collation_charset(const char *collation);

/* What CHARACTER SET without COLLATE means on that server. `version` reads as 80402. */
const char *collation_default(const struct charset *charset, bool mariadb, unsigned version);
