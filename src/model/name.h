/* Letter case in names, as MySQL and MariaDB fold it: accents count, and case does not. */
#pragma once

#include "base/arena.h"

/* Bytes that are not UTF-8 stand for themselves. */
bool name_equal(const char *a, const char *b);
const char *name_lower(const char *name, struct arena *arena);
const char *name_join(const char *head, const char *tail, struct arena *arena);
