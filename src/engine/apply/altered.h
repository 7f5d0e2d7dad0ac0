/* Fits changes to the target's types, and records there each value that a policy alters. */
#pragma once

#include "engine/apply/binding.h"
#include "engine/job.h"

/* Zero all but the first two. */
struct altered {
    const struct job *job;
    struct writer *writer;
    struct arena arena; /* Holds the fitted rows. */
    struct buf records; /* Those that have not been added to the writer. */
};

/* Rewrites the images of `change`. Fails at a loss for which there is no policy. */
bool altered_fit(struct altered *altered, const struct binding *binding, struct change *change,
                 struct error *err);
/* Adds the records to the job's transaction. */
bool altered_flush(struct altered *altered, struct error *err);
/* Ends the fitted rows, and drops the records. */
void altered_reset(struct altered *altered);
void altered_free(struct altered *altered);

/* Makes the table of records, if the job has any policy. Not inside a transaction. */
bool altered_prepare(struct job *job, struct error *err);
/* Adds the statement that deletes a table's records. */
void altered_forget(struct job *job, struct name table);
