/* Java's files of properties. */
#pragma once

#include "format/debezium/settings.h"

/* Adds each key with its value and its offset in `text`. All of it lives in `arena`. */
void properties_read(const char *text, struct setting_list *list, struct arena *arena);
