/* Values as Oracle stores them, which is how LogMiner gives those of a table that has changed. */
#pragma once

#include "oracle/value/text.h"

/* What the bytes depend on. */
struct stored_setting {
    const char *charset; /* Such as "AL32UTF8", which NULL stands for. */
    const char *national_charset;
    const char *zone; /* DBTIMEZONE, or NULL for UTC. */
};

/* As oracle_read_value, but the cell may point to `bytes` or into `arena`. */
const char *oracle_read_stored(const struct stored_setting *setting, const struct type *type,
                               const uint8_t *bytes, size_t len, struct arena *arena,
                               struct cell *cell);

/* Writes the UTF-8 of one UTF-16 unit. `*high` holds a first half; NULL if halves do not pair. */
char *oracle_put_unit(char *out, uint32_t unit, uint32_t *high);
