/*
 * How a run comes to own a job in a database: it waits for the lease or seizes it, ends the old
 * owner's connections, and claims the epoch. An attempt calls these in their order here.
 */
#pragma once

#include "engine/job.h"

/* Zero all but `control`, which is NULL for a dry run, and `retry`. It outlives the attempts. */
struct standby {
    struct control *control;
    struct retry *retry;
    bool must_wait, is_announced;
    bool is_sealed, was_sealed; /* By an undecided cut-over: at this attempt, and at any. */
    bool has_seen_progress;     /* The job had a checkpoint while another process ran it. */
};

/* Until the job has been claimed. False, with `job->restarts` set, if the run is to stand by. */
bool standby_enter(struct standby *standby, struct job *job, struct error *err);
/* As check_identity; but a run that stands by does so, in the same way, while the job is sealed. */
bool standby_identify(struct standby *standby, struct job *job, struct error *err);
/*
 * The same, once the loaded progress is known to be this job's. A frozen owner may hold locks for
 * which the checks would wait, so this ends its connections.
 */
bool standby_evict(struct standby *standby, struct job *job, struct error *err);
/* As progress_claim, but only for the holder of the lease. */
bool standby_claim(struct standby *standby, struct job *job, uint64_t epoch, struct error *err);

/* Between attempts: returns once another is worth making. False if the run is to end. */
bool standby_wait(struct standby *standby, struct error *err);
