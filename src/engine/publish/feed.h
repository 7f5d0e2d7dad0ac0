/* Follows the source's log into a stream target, from the job's checkpoint. */
#pragma once

#include "engine/publish/journal.h"
#include "engine/stream.h"

/* What a copy does beside the stream. */
struct feed_hooks {
    /* Sees each batch before it is written, and may take changes out of it. */
    bool (*sift)(void *context, struct batch *batch, struct error *err);
    /* Between transactions, when all up to `reached` has been written. May end the feed. */
    bool (*attend)(void *context, const char *reached, bool *ends, struct error *err);
    void *context;
};

/* Runs until the hooks end it, or until `mark` if that is given, and commits. */
bool feed_beside_copy(struct journal *journal, const char *mark, struct feed_hooks hooks,
                      struct error *err);
/* Runs until --until, the end of the files, a request to stop, or a failure. */
bool feed_follow(struct journal *journal, struct goal *goal, struct error *err);
