/*
 * What happens to a table while its chunks are loaded. The stream cannot apply that, since it does
 * not know which rows have arrived, so it sets the changes aside on the target, in the transactions
 * that move the checkpoint. They are folded in afterwards. Each row of the table `pending` holds
 *
 *     ( images:1 [old row] [new row] )*
 *
 * with bit 0 of `images` for an old row and bit 1 for a new one, each as row_store writes it.
 */
#pragma once

#include "engine/apply/apply.h"

/*
 * Adds to the job's transaction the batches' changes to tables that are being loaded. A table of
 * whose row the log has only a part is given up, for a snapshot.
 */
bool pending_set_aside(struct job *job, struct batch *const *batches, size_t count,
                       struct error *err);

/*
 * Applies and deletes all that has been set aside for `table`, which has passed the stage. With
 * `commits`, that is in transactions of its own.
 */
bool pending_fold(struct applier *applier, const struct table *table, bool commits,
                  struct error *err);
