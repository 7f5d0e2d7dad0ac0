/* The values that --key asks for. Zeroed, it asks for none. */
#pragma once

#include "base/error.h"
#include "model/batch.h"

struct row_key {
    struct arena arena;
    struct row_key_part {
        const char *column, *value;
    } * parts;
    size_t count;
};

/* Adds COLUMN=VALUE pairs, separated by commas. A piece with no = belongs to the value before it.
 */
bool row_key_parse(struct row_key *key, const char *text, struct error *err);
/* Whether the row had all those values before the change, or has them after it. */
bool row_key_matches(const struct row_key *key, const struct change *row);
