/* Follows the source's log into the target, from the job's checkpoint. */
#pragma once

#include "engine/job.h"

/* When a job has caught up. It outlives the attempts. */
struct goal {
    char *mark; /* The end of the source's log when the copy ended, or else when the run began. */
    bool reached;
};

/* Runs until --until, the end of the files, a request to stop, or a failure. */
bool stream_follow(struct job *job, struct goal *goal, struct error *err);

/* Brings the tables that have been copied up to a new snapshot. */
bool stream_up_to(struct job *job, const char *snapshot, struct error *err);
