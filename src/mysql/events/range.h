/* Which events lie between --from and --until. Unlike a reader of changes, it splits transactions.
 */
#pragma once

#include "mysql/capture/bound.h"

struct range {
    struct bound from, until;
    bool begun, ended;
    struct gtid_set passed; /* All that came before the next event, as far as is known. */
};

void range_free(struct range *range);

/*
 * Takes each event, whose start is `pos`, and says whether it is inside. `range->ended` means that
 * no later one is.
 */
bool range_take(struct range *range, const struct feed *feed, const struct event *event,
                const struct log_pos *pos, bool *inside, struct error *err);
/* The source has nothing more for now. */
void range_note_idle(struct range *range);
/* Fails if the log has ended without reaching the offset to start from. */
bool range_check_begun(const struct range *range, struct error *err);
