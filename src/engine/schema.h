/* Converting all that a source defines: for `schema` to print, and for a job to create. */
#pragma once

#include "engine/job.h"

/* What `schema` converts to: a dialect at a version, or with no `dialect` the spec's target. */
struct schema_request {
    const struct schema_dialect *dialect;
    unsigned version;
    const struct schema_dialect *dialects; /* All that there are, ending with an empty one. */
    const char *const *settings;           /* As in a convert_target. */
    size_t setting_count;
};

/* Fills in what a live target says of itself, and adds to `out`. */
bool schema_run(struct spec *spec, struct schema_request *request, struct conversion *out,
                struct error *err);

/* Adds the steps for all but the tables of the source, as it is now, for the job's target. */
bool schema_convert_objects(struct job *job, struct conversion *out, struct error *err);
/*
 * Creates on the job's target the source's views and routines, as they are now. What it already has
 * under a name is left alone, and what does not convert or is refused is a warning.
 */
bool schema_create_views(struct job *job, struct error *err);
/* Drops those that the above made, on a target where they would stand in the way of DDL. */
bool schema_drop_views(struct job *job, struct error *err);
