/* With --from, the user vouches that the target is as the source was at that place. */
#pragma once

#include "engine/job.h"

/* The target's tables at the job's checkpoint, for the capture thread. The owner frees `tables`. */
struct suggestions {
    const struct stage *stage;
    struct catalog tables;
};

void suggestions_take(struct suggestions *suggestions, const struct job *job);
/* Sets the request's `suggest` and `context`. */
void suggestions_offer(struct suggestions *suggestions, struct capture_request *request);
