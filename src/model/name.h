/* The names of tables, columns and indexes. Letter case is folded as MySQL and MariaDB fold it. */
#pragma once

#include "base/arena.h"

/* Byte for byte. NULL is identical only to itself. */
bool name_identical(const char *a, const char *b);
/* Accents count and letter case does not. Bytes that are not UTF-8 stand for themselves. */
bool name_equal(const char *a, const char *b);
/* Equal but for letter case and for places where either has a letter that may bear an accent. */
bool name_resembles(const char *a, const char *b);
const char *name_lower(const char *name, struct arena *arena);
const char *name_join(const char *head, const char *tail, struct arena *arena);
const char *name_numbered(const char *stem, uint64_t number, struct arena *arena);
