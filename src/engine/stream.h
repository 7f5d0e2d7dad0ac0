/* Follows the source's log into a database, from the job's checkpoint. */
#pragma once

#include "engine/job.h"

/* When a job has caught up. It outlives the attempts. */
struct goal {
    char *mark; /* The end of the source's log when the copy ended, or else when the run began. */
    bool announced, reached;
    void (*on_reached)(void *context); /* May be NULL. */
    void *context;
};

/* Runs until --until, the end of the files, a request to stop, or a failure. */
bool stream_follow(struct job *job, struct goal *goal, struct error *err);
/*
 * Brings the tables that are followed or being loaded up to a mark, at which a copy begins. Says
 * whether there were any, and so whether the job's checkpoint is there.
 */
bool stream_up_to(struct job *job, const char *snapshot, bool *streamed, struct error *err);
/* Runs until every table of the copy has joined. */
struct loose;
bool stream_beside_copy(struct job *job, struct loose *loose, struct error *err);

/* What following has in common for every kind of target. The first fills the request. */
bool stream_begin(struct job *job, struct goal *goal, struct capture_request *request,
                  struct error *err);
/*
 * The target has all up to `reached`. `time_us` is that of its last commit: 0 if none is known, and
 * negative if the source is idle. `goal` may be NULL.
 */
void stream_report(struct job *job, struct goal *goal, const char *reached, int64_t time_us,
                   bool ended);
void stream_end(struct job *job, const struct error *failure);
