/* Between the bits of sql_mode, as the log has them, and the names of those that matter to DDL. */
#pragma once

#include "base/buf.h"

uint64_t sql_mode_parse(const char *names, bool mariadb);
/* Appends the assignment. Another flavour of server gets only the modes that all have. */
void sql_mode_put(struct buf *out, uint64_t mode, bool mariadb, bool same_flavour);
/* Reads back the first such assignment in `settings`, which may be NULL. */
uint64_t sql_mode_find(const char *settings);
