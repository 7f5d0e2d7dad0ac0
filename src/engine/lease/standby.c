#include "engine/lease/standby.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/check.h"
#include "engine/control/control.h"
#include "engine/cutover/record.h"
#include "engine/lease/lease.h"

enum {
    FIRST_POLL_MS = 10, /* The server may yet have to notice that the last process has died. */
    LAST_POLL_MS = 500,
    QUIET_MS = 250,
    NEW_JOB_LOOK_MS = 2000,
    OWNERS_START_MS = 2 * LEASE_RENEW_MS, /* After an outage, so that the job stays where it was. */
};

static void stand_by(struct standby *standby, struct job *job)
{
    standby->has_seen_progress |= job->progress.checkpoint != NULL;
    job->restarts = true;
    retry_note_success(standby->retry);
    job->control = standby->control;
    control_set_stage(job, JOB_STANDBY);
}

/* It keeps the lease, if it has it, so that the next cut-over leaves the job to this process. */
bool standby_identify(struct standby *standby, struct job *job, struct error *err)
{
    if (check_identity(job, err))
        return true;
    if (err->kind != ERROR_FENCED || !job->spec->stands_by || !standby->control)
        return false;
    struct switch_record record = {0};
    struct error failure;
    /* If it cannot be read now, the next attempt says why. */
    standby->is_sealed = !switch_load(job, &record, &failure) || record.step < SWITCH_SWITCHED;
    switch_free(&record);
    if (!standby->is_sealed)
        return false;
    if (!standby->was_sealed)
        log_info("standing by until dbweir cutover ends; if it is not running, run it again");
    standby->was_sealed = true;
    stand_by(standby, job);
    return error_set(err, ERROR_RETRY, "job %s is in the middle of a cut-over", job->spec->name);
}

bool standby_enter(struct standby *standby, struct job *job, struct error *err)
{
    bool is_held = true;
    if (job->spec->stands_by && !lease_take(control_lease(standby->control), &is_held, err))
        return false;
    if (is_held)
        return true;
    /* Another job of the same name is refused now. The owner's store may have what was purged. */
    if (!standby_identify(standby, job, err) && err->kind != ERROR_PURGED)
        return false;
    standby->must_wait = true;
    stand_by(standby, job);
    return error_set(err, ERROR_RETRY, "another process has the lease of job %s", job->spec->name);
}

bool standby_evict(struct standby *standby, struct job *job, struct error *err)
{
    if (standby->has_seen_progress && !job->progress.checkpoint) {
        error_format(err, ERROR_FENCED, "job %s was removed or reset while this process stood by",
                     job->spec->name);
        return error_hint(err, "the same command starts it afresh");
    }
    if (standby->is_announced)
        log_info("the lease has come free: taking the job over");
    standby->is_announced = false;
    return !job->spec->stands_by || !control_lease(standby->control) ||
           progress_evict(&job->progress, err);
}

/*
 * A run that stands by has its fence before the lease is confirmed here. So if it freezes now, the
 * next owner ends this very connection, and the claim cannot come late.
 */
bool standby_claim(struct standby *standby, struct job *job, uint64_t epoch, struct error *err)
{
    struct lease *lease = control_lease(standby->control);
    /* No rival lowers the epoch, but a target that crashes may forget the commit that raised it. */
    bool was_forgotten = job->progress.exists && epoch == job->progress.epoch + 1;
    bool is_held = true, is_outdated = epoch && epoch != job->progress.epoch && !was_forgotten;
    if (!is_outdated && !(epoch || job->spec->stands_by ? lease_take(lease, &is_held, err)
                                                        : lease_seize(lease, err)))
        return false;
    if (!is_held) /* It may be one of our own that the server has yet to end. */
        return error_set(err, ERROR_TRANSIENT, "another connection has the lease of job %s",
                         job->spec->name);
    struct buf mapping = {0};
    stage_describe(&job->spec->stage, &mapping);
    bool ok = progress_claim(&job->progress, buf_text(&mapping), was_forgotten ? 0 : epoch, err);
    buf_free(&mapping);
    return ok;
}

static bool outwait_outage(struct lease *lease, struct error *err)
{
    if (error_is_passing(err))
        log_warn("%s; standing by until it is back", err->message);
    while (error_is_passing(err) && clock_sleep_ms(LEASE_RENEW_MS)) {
        if (lease_reach(lease, err))
            return clock_sleep_ms(OWNERS_START_MS) || stop_check(err);
    }
    stop_check(err);
    return false;
}

bool standby_wait(struct standby *standby, struct error *err)
{
    if (standby->is_sealed) {
        standby->is_sealed = false;
        return clock_sleep_ms(LAST_POLL_MS) || stop_check(err);
    }
    if (!standby->must_wait)
        return true;
    standby->must_wait = false;
    struct lease *lease = control_lease(standby->control);
    int64_t start_ms = clock_steady_ms();
    bool is_held = false;
    if (!control_attend(standby->control, 0, err))
        return false;
    for (size_t pause_ms = FIRST_POLL_MS; !is_held;
         pause_ms = size_min(2 * pause_ms, LAST_POLL_MS)) {
        int64_t waited_ms = clock_steady_ms() - start_ms;
        if (!standby->is_announced && waited_ms >= QUIET_MS) {
            log_info("standing by: another process runs this job, and this one takes over when "
                     "that one ends or is silent for %d s; --if-running take-over does so at once",
                     LEASE_TERM_S);
            standby->is_announced = true;
        }
        /* Until the job has begun, the target cannot say whether it is this one. */
        if (!standby->has_seen_progress && waited_ms >= NEW_JOB_LOOK_MS)
            return true;
        if (!clock_sleep_ms((int64_t)pause_ms))
            return stop_check(err);
        if (!lease_take(lease, &is_held, err)) {
            is_held = false;
            if (!outwait_outage(lease, err))
                return false;
        }
    }
    return true;
}
