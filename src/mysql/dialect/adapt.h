/*
 * A statement for a server that lacks some of what it uses. The text is edited token by token, so
 * that all else stays as it was written. An ALTER keeps whatever decides the values in old rows:
 * the target refusing it is better than the target filling them differently.
 */
#pragma once

#include "driver/driver.h"
#include "mysql/dialect/platform.h"

struct adapt_note {
    const char *kind, *member; /* As in a fate. Both are NULL for the table or the view itself. */
    enum fidelity fidelity;
    const char *text;
    bool is_general; /* It reads well without the name, and is likely to hold for many. */
};

/* Zero all but the first three. */
struct adaptation {
    const struct platform *platform;
    const struct renamer *renamer;
    bool for_script; /* No rows will follow, so even what a job depends on may go. */
    struct arena arena;
    struct adapt_note *notes;
    size_t note_count;
    struct statement *restated, *edited;
};

/* Gives `statement` itself or one that the adaptation owns; NULL if nothing is left to run. */
const struct statement *adapt(struct adaptation *adaptation, const struct statement *statement);
void adaptation_free(struct adaptation *adaptation);
/* The type that the user's rules give the column, or NULL. */
const char *adapt_chosen_type(const struct adaptation *adaptation, const struct table *table,
                              const struct column *column);
