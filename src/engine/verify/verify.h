/* Compares every field of tables that nobody is writing to. It writes to neither side. */
#pragma once

#include "engine/spec.h"
#include "engine/verify/compare.h"

struct verdict {
    char *table, *target; /* As db.name on each side. */
    char *problem;        /* Why the rows could not be compared; else NULL. */
    struct tally tally;
};

struct verdicts {
    struct verdict *items;
    size_t count;
};

static inline bool verdict_is_equal(const struct verdict *verdict)
{
    return !verdict->problem && !verdict->tally.missing && !verdict->tally.extra &&
           !verdict->tally.changed;
}

/* Fills a zeroed list, which the caller frees even on failure. A difference is no failure. */
bool verify_run(struct spec *spec, struct verdicts *out, struct error *err);
void verdicts_free(struct verdicts *verdicts);
