/* A LOB's value, put together from writes, trims and erasures. Text counts code points. */
#pragma once

#include "base/buf.h"
#include "model/cell.h"

struct lob {
    bool is_text;
    bool is_open_ended; /* What it held before is not known, and may go on past `units`. */
    bool is_spoilt;     /* Only a trim to nothing can make it known again. */
    uint64_t units;
    struct buf bytes;
    struct buf holes; /* A byte for each unit up to the last that is not known: 1 for those. */
};

/* Starts from a value, or from an unknown one if `base` is absent or NULL. */
void lob_begin(struct lob *lob, bool is_text, const struct cell *base);
void lob_free(struct lob *lob);

/* Offsets count from 1. A write gives false if the value would pass the limit of 1 GiB. */
bool lob_write(struct lob *lob, uint64_t offset, uint64_t amount, const struct cell *data);
void lob_trim(struct lob *lob, uint64_t length);
void lob_erase(struct lob *lob, uint64_t offset, uint64_t amount);

bool lob_is_known(const struct lob *lob);
