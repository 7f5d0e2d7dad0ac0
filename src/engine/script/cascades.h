/* Tells which actions of foreign keys an undone range may have had, that its log does not hold. */
#pragma once

#include "engine/spec.h"

/* Zeroed, it is ready. */
struct cascades {
    struct map parents; /* What was done to each table, by its name. */
};

void cascades_free(struct cascades *cascades);
/* Takes each row, as the source changed it. */
void cascades_note(struct cascades *cascades, const struct change *change);
/* Asks the source for its foreign keys, selected or not, and logs a warning for each that counts.
 */
void cascades_warn(const struct cascades *cascades, const struct spec *spec);
