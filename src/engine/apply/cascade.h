/*
 * Does what the source's foreign keys did, on a target that has none while the job runs. Values
 * are matched exactly, not by the source's collation.
 */
#pragma once

#include "engine/apply/binding.h"
#include "engine/job.h"

struct cascade {
    const struct job *job;
    struct writer *writer;
    const struct table *const *children; /* The source's, after the stage. */
    size_t child_count;
};

/* `change` has been fitted by `binding`, and its own statement has been added to the writer.
 */
bool cascade_run(const struct cascade *cascade, const struct binding *binding,
                 const struct change *change, struct error *err);
