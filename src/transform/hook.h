/*
 * Code of the user's that works on rows: a script or a plug-in. It sees each image of a row by
 * itself, after masks and added columns and under the source's names. It must depend on nothing
 * but that image, or copy, stream and verify would disagree.
 */
#pragma once

#include "base/error.h"
#include "model/table.h"

struct row_hook {
    const char *option; /* That gives it. */
    /* Gives the `self` of one thread. NULL on failure. */
    void *(*open)(void *context, struct error *err);
    /* Edits the cells, with new bytes in `arena`. Clearing `*keeps` drops the row. */
    bool (*run)(void *self, const struct table *table, struct cell *row, struct arena *arena,
                bool *keeps, struct error *err);
    void (*close)(void *self);
    /* These two may be NULL. */
    void (*release)(void *context);
    /* False if it is sure neither to read nor to write that column. */
    bool (*may_use)(void *context, const char *column);
};
