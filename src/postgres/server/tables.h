/* A target's tables, as far as writing and comparing their rows needs them. */
#pragma once

#include "driver/driver.h"

bool tables_inventory(void *link, const struct selection *selection, struct inventory *out,
                      struct error *err);
/* Gives no definition. */
bool tables_read_one(void *link, struct name name, struct catalog *catalog,
                     struct statement **definition, struct error *err);
bool tables_read_counter(void *link, struct name name, uint64_t *next, struct error *err);
