/* Whether an ALTER would give a table's rows the same values on another server. */
#pragma once

#include "model/statement.h"

/* Looks at the new columns among the statement's changes. */
enum statement_fill fill_of(const struct statement *statement);
/* Whether it converts between instants and local times, other than the time at which it ran. */
bool fill_depends_on_zone(const struct statement *statement);
