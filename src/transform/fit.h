/*
 * Turns a value of the source's type into the cell that a column of the target's type holds, and
 * that reading it back gives. Copy, stream, verify and check all use this.
 */
#pragma once

#include "model/cell.h"
#include "transform/lossy.h"

struct fit {
    const struct type *from, *to;
    uint8_t policies[LOSS_COUNT];
};

/* Whether values of one type can go into the other at all, */
bool fit_exists(const struct type *from, const struct type *to);
/* and whether each cell is already what it should be. */
bool fit_is_free(const struct type *from, const struct type *to);

/*
 * Rewrites the cell, in `arena`, and gives a bit for each loss that it met. The result has been
 * mended even where the policy is to stop, which is for the caller to do.
 */
unsigned fit_value(const struct fit *fit, struct cell *cell, struct arena *arena);

/* For the files of this folder. */

/* Appends UTF-8 text without its NULs, and gives the losses. */
unsigned fit_put_without_nul(const struct fit *fit, const char *text, size_t len, struct buf *out);
/* Appends a document as a parsed form gives it back: keys in order, numbers without exponents. */
unsigned fit_put_json(const struct fit *fit, const char *text, size_t len, struct buf *out);
/* False if a document that MySQL has printed is in that form already. */
bool fit_json_may_change(const char *text, size_t len);
