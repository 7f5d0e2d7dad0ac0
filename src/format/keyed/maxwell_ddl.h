/* Maxwell's messages about databases and tables. */
#pragma once

#include "format/keyed/keyed.h"

/* Adds one for each table that the statement makes, changes or drops, or one for its database. */
void maxwell_add_ddl(struct keyed *keyed, const struct change *change, bool by_table,
                     struct messages *list);
