/*
 * Collapses the changes of one table to their net effect: rows to delete, to update and to insert.
 * Run in that order they never meet a duplicate, since an update that changes a unique key becomes
 * a delete and an insert. Rows are told apart by the bytes of their key, which images have exactly.
 * Free of I/O; it borrows the cells until it is cleared.
 */
#pragma once

#include "driver/driver.h"
#include "engine/apply/binding.h"

/* Zero all but `binding`. */
struct merge {
    const struct binding *binding;
    struct map by_key; /* The values are indexes into `rows`, plus one. */
    struct net_row *rows;
    size_t row_count;
    struct buf key;
    struct arena arena;
};

/*
 * False if the change must be written on its own, after what has been merged so far: its table or
 * its images do not allow merging, or it contradicts an earlier change.
 */
bool merge_add(struct merge *merge, const struct change *change);
/* Gives the deletes, the updates and the inserts, which last until the merge is cleared. */
void merge_split(struct merge *merge, struct bulk bulks[3]);
void merge_clear(struct merge *merge);
void merge_free(struct merge *merge);
