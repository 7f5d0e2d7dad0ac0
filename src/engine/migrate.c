#include "engine/migrate.h"

#include "base/log.h"
#include "engine/apply/altered.h"
#include "engine/apply/conflict.h"
#include "engine/check.h"
#include "engine/control/control.h"
#include "engine/copy/copy.h"
#include "engine/cutover/record.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/translated.h"
#include "engine/group/group.h"
#include "engine/lease/standby.h"
#include "engine/publish/backfill.h"
#include "engine/publish/feed.h"
#include "engine/publish/publish.h"
#include "engine/status.h"
#include "engine/store/label.h"
#include "engine/store/relay.h"
#include "engine/stream.h"
#include "engine/verify/heal.h"

#include <inttypes.h>

/* What outlives the attempts. */
struct run {
    struct spec *spec;
    const struct migrate_hooks *hooks;
    struct retry retry;
    struct goal goal;
    struct relay *relay;
    struct control *control;
    struct standby standby;
    uint64_t epoch; /* 0 until the job has been claimed. */
    bool refused, steered;
    bool must_heal; /* The source has purged log that the job needs, and --heal was given. */
};

static bool must_copy(const struct job *job)
{
    const struct progress *progress = &job->progress;
    return progress->must_copy || (!progress->checkpoint && job->spec->copies);
}

static bool check_start(const struct job *job, struct error *err)
{
    const struct spec *spec = job->spec;
    const struct progress *progress = &job->progress;
    if (progress->checkpoint && spec->from)
        log_warn("job %s has recorded progress on the target, which wins over --from %s",
                 spec->name, spec->from);
    if (progress->checkpoint)
        return true;
    if (spec->copies && spec->from) {
        error_format(err, ERROR_USAGE,
                     "--from does not go with a copy, which starts at its own snapshot");
        return error_hint(err, "leave it out, or use sync if the target already has the rows");
    }
    if (spec->copies || spec->from || !job->source || !job->to)
        return true;
    error_format(err, ERROR_USAGE,
                 "the target has no recorded position for job %s, so sync needs --from",
                 spec->name);
    return error_hint(err, "give the place at which the target's rows were taken, such as --from "
                           "binlog.000026:197; or run migrate, which copies them first");
}

static bool check_can_copy(const struct job *job, struct error *err)
{
    if (!job->progress.must_copy || job->spec->copies)
        return true;
    error_format(err, ERROR_CONFIG,
                 "job %s has tables that are still to be copied, which sync does not do",
                 job->spec->name);
    return error_hint(err, "run migrate with the same arguments");
}

static void put_plan(struct job *job, struct buf *out)
{
    const struct spec *spec = job->spec;
    static const char *const for_existing[] = {"use the empty table", "empty the table",
                                               "drop and create"};
    char *title =
        mem_printf("job %s: %s to %s", spec->name, spec->source.display, spec->target.display);
    log_put_printable(out, title, strlen(title));
    buf_char(out, '\n');
    free(title);
    for (size_t i = 0; i < job->inventory.table_count; i++) {
        const struct table_info *info = &job->inventory.tables[i];
        struct name target = job_target_name(job, name_of(info->table));
        const struct job_table *record = progress_find(&job->progress, target);
        bool recopied = patterns_match(&spec->recopy, info->table->db, info->table->name,
                                       spec->stage.selection.fold);
        char *names = mem_printf("%s.%s -> %s.%s", info->table->db, info->table->name, target.db,
                                 target.name);
        buf_str(out, "  ");
        log_put_printable(out, names, strlen(names));
        free(names);
        if (!recopied && (!must_copy(job) || job_table_is_followed(record))) {
            buf_str(out, ": nothing to copy\n");
            continue;
        }
        buf_printf(out, ": %s, copy about ",
                   !job->to                         ? "announce"
                   : !job_target_table(job, target) ? "create"
                   : record                         ? "start again"
                                                    : for_existing[spec->existing]);
        log_put_count(out, info->rows);
        buf_str(out, " rows\n");
    }
    if (spec->streams) {
        buf_str(out, "then follow the log from ");
        if (must_copy(job) || !job->progress.checkpoint)
            buf_str(out, spec->copies ? "the snapshot" : spec->from ? spec->from : "its start");
        else
            job->from->capture->put_pos(out, job->progress.checkpoint);
        buf_printf(out, " until %s\n", spec->until ? spec->until : "stopped");
    }
    if (job->to)
        buf_printf(out, "progress is kept in the target's database %s; ", spec->progress_db);
    else
        buf_str(out, "progress that the target has recorded would win; ");
    buf_str(out, "nothing has been written\n");
}

static const char heal_offer[] = "run again with --heal: it carries on from the log's present end, "
                                 "and repairs the rows that differ";

static void meet_purge(struct run *run, const struct job *job, struct findings *findings)
{
    for (struct finding *finding = findings->items;
         job->to && job->progress.checkpoint && finding < findings->items + findings->count;
         finding++) {
        if (finding->level != FINDING_ERROR || strcmp(finding->id, "start-position") != 0)
            continue;
        run->must_heal = run->spec->heals;
        finding->level = run->must_heal ? FINDING_WARNING : FINDING_ERROR;
        finding->fix = run->must_heal ? "--heal takes the job over the gap" : heal_offer;
    }
}

/* Gives true with `refused` set, or with a plan, if the job is to go no further. */
static bool judge(struct run *run, struct job *job, struct findings *findings, struct error *err)
{
    meet_purge(run, job, findings);
    run->hooks->checked(findings);
    run->refused = findings_count(findings, FINDING_ERROR) > 0;
    if (run->refused || !run->hooks->plan)
        return true;
    bool ok = !job->source || job->from->describe->sizes(job->source, &job->inventory, err);
    put_plan(job, run->hooks->plan);
    return ok;
}

static bool precheck(struct run *run, struct job *job, struct error *err)
{
    struct findings findings = {0};
    struct error identity = {0};
    /* Lacking a privilege, the checks say it better. */
    bool known = standby_identify(&run->standby, job, &identity);
    bool ok = known || (identity.code && !error_is_passing(&identity));
    if (!ok)
        *err = identity;
    ok = ok && (!known || (standby_evict(&run->standby, job, err) && check_start(job, err))) &&
         job_read_inventory(job, err) && job_read_target(job, err) &&
         check_job(job, &findings, err);
    ok = ok && judge(run, job, &findings, err);
    findings_free(&findings);
    if (ok && !run->refused && !known)
        *err = identity;
    return ok && (run->refused || known);
}

/* Acts on --park and --recopy, and on tables that someone has dropped from the target. */
static bool steer(struct run *run, struct job *job, struct error *err)
{
    const struct spec *spec = job->spec;
    const struct selection *selection = &spec->stage.selection;
    struct progress *progress = &job->progress;
    if (!progress->checkpoint) {
        progress->adopts = !spec->copies && !progress->must_copy;
        progress->header_dirty = true;
    }
    for (size_t i = 0; progress->adopts && !progress->checkpoint && i < job->inventory.table_count;
         i++)
        job_find_table(job, name_of(job->inventory.tables[i].table));
    for (size_t i = 0; i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        const char *db = table->source.db, *name = table->source.name;
        if (table->state != TABLE_FOLLOWED && !job_table_is_copied(table))
            continue;
        if (patterns_match(&selection->parked, db, name, selection->fold)) {
            progress_set_state(progress, table, TABLE_PARKED);
        } else if (!run->steered && merged_matches(job, table, &spec->recopy)) {
            job_unfollow(job, table);
        } else if (table->state != TABLE_COPYING && !progress->intent.txn && !progress->adopts &&
                   !job_target_table(job, table->target)) {
            log_warn("%s.%s is no longer on the target, and must be copied again", table->target.db,
                     table->target.name);
            job_unfollow(job, table);
        }
    }
    if (spec->parked && !run->steered)
        log_warn("%s is parked: its changes are left out, and migrate copies it again when run "
                 "without --park",
                 spec->parked);
    bool unparks = !label_keeps_parked(progress->parked, spec->parked);
    if (unparks || (spec->recopy.count && !run->steered))
        job_unfollow(job, NULL);
    if (!check_can_copy(job, err))
        return false;
    progress->header_dirty |= spec->parked || unparks;
    mem_replace(&progress->parked, spec->parked);
    /* A new sync has all this committed with its starting place. */
    bool can_wait = (!progress->header_dirty && !progress->dirty_count) ||
                    (progress->adopts && !progress->checkpoint);
    bool ok = can_wait || progress_commit(progress, NULL, err);
    run->steered |= ok;
    return ok;
}

/* A request to stop also leaves the target ready for use. */
static bool follow(struct run *run, struct job *job, struct error *err)
{
    if (stream_follow(job, &run->goal, err))
        return translated_close(job, err);
    struct error problem;
    if (err->kind == ERROR_STOPPED && !job->progress.in_transaction &&
        !translated_close(job, &problem))
        log_warn("%s; %s", problem.message,
                 problem.hint[0] ? problem.hint
                                 : "the next run adds the foreign keys when it ends");
    return false;
}

static void take_up(struct run *run, struct job *job)
{
    job->retry = &run->retry;
    run->retry.armed = true;
    job->relay = run->relay;
    job->control = run->control;
    job->recopies = run->spec->recopy.count && !relay_is_capturing(run->relay);
}

/* An order or a statement may have brought tables in since the checks. */
static bool read_tables(struct job *job, struct error *err)
{
    bool ok = job_read_inventory(job, err);
    for (size_t i = 0; ok && job->to && job->spec->streams && i < job->inventory.table_count; i++)
        ok = check_cascades_into(job, job->inventory.tables[i].table, err);
    return ok;
}

static bool copy_or_say(struct run *run, struct job *job, struct journal *journal,
                        struct error *err)
{
    if (!must_copy(job)) {
        if (!job->spec->streams)
            log_info("job %s has already copied its tables; --recopy TABLES does so again",
                     job->spec->name);
        return true;
    }
    if ((!job->inventory_at && !read_tables(job, err)) ||
        !(journal ? backfill_run(journal, err) : copy_tables(job, err)))
        return false;
    if (!run->goal.reached)
        mem_replace(&run->goal.mark, NULL);
    return true;
}

static bool end_copy(const struct job *job)
{
    struct buf pos = {0};
    job->from->capture->put_pos(&pos, job->progress.checkpoint);
    log_info("the target is as the source was at %s; %s", buf_text(&pos), job->spec->next_steps);
    buf_free(&pos);
    return true;
}

/* A stream gives up its progress only to its writer, so a dry run goes without. */
static bool precheck_stream(struct run *run, struct journal *journal, struct error *err)
{
    struct job *job = journal->job;
    struct findings findings = {0};
    bool ok = job_read_inventory(job, err) && publish_check(journal, &findings, err);
    if (ok && !run->hooks->plan && !findings_count(&findings, FINDING_ERROR))
        ok = journal_open(journal, err) && journal_check_identity(journal, err) &&
             job_select_added(job, err) && (!job->progress.added || job_read_inventory(job, err)) &&
             (!job->progress.checkpoint || !job->source ||
              job->from->capture->can_resume(job->source, job->progress.checkpoint, err));
    ok = ok && check_start(job, err) && check_job(job, &findings, err) &&
         judge(run, job, &findings, err);
    findings_free(&findings);
    return ok;
}

static bool attempt_stream(struct run *run, struct journal *journal, struct error *err)
{
    struct job *job = journal->job;
    const struct spec *spec = run->spec;
    if (!journal_prepare(journal, err) ||
        !(run->epoch ? journal_open(journal, err) && journal_check_identity(journal, err)
                     : precheck_stream(run, journal, err)))
        return false;
    if (run->refused || run->hooks->plan)
        return true;
    run->epoch = 1;
    take_up(run, job);
    if (!run->steered && publish_recopy(journal, &spec->recopy)) {
        job->progress.must_copy = true;
        if (!journal_commit(journal, NULL, err))
            return false;
    }
    run->steered = true;
    job->recopies = false;
    return check_can_copy(job, err) && job_select_added(job, err) && control_begin(job, err) &&
           copy_or_say(run, job, journal, err) &&
           (spec->streams ? feed_follow(journal, &run->goal, err) : end_copy(job));
}

static bool heal(struct run *run, struct job *job, struct error *err)
{
    struct verdicts verdicts = {0};
    bool ok = heal_run(job, job->spec->copies, &verdicts, err);
    for (size_t i = 0; ok && i < verdicts.by_target.count; i++) {
        const struct verdict *verdict = verdicts_at(&verdicts, i);
        if (verdict->repaired)
            log_info("healed %s: %" PRIu64 " missing, %" PRIu64 " extra, %" PRIu64 " changed",
                     verdict->target, verdict->missing, verdict->extra, verdict->changed);
    }
    verdicts_free(&verdicts);
    run->must_heal = !ok;
    return ok;
}

static bool attempt_database(struct run *run, struct job *job, struct error *err)
{
    struct spec *spec = run->spec;
    bool first = !run->epoch;
    if (!(first ? standby_enter(&run->standby, job, err) && precheck(run, job, err)
                : progress_load(&job->progress, err)))
        return false;
    if (run->refused || run->hooks->plan)
        return true;
    take_up(run, job);
    bool fresh = first && !job->progress.exists;
    if (!standby_claim(&run->standby, job, run->epoch, err))
        return false;
    run->epoch = job->progress.epoch;
    if (first && run->hooks->claimed)
        run->hooks->claimed(run->hooks->context);
    /* An earlier owner may have been in the middle of DDL until the claim ended it. */
    if (!job_select_added(job, err) || (!fresh && !job_read_target(job, err)) ||
        !steer(run, job, err) || !control_begin(job, err) || !altered_prepare(job, err) ||
        !conflict_prepare(job, err) || !translated_open(job, err))
        return false;
    return (!run->must_heal || heal(run, job, err)) && copy_or_say(run, job, NULL, err) &&
           (spec->streams ? follow(run, job, err) : translated_close(job, err) && end_copy(job));
}

static bool attempt(struct run *run, struct job *job, struct error *err)
{
    if (!job_open(job, run->spec, err))
        return false;
    if (job->to)
        return (!run->epoch || switch_guard(job, err)) && attempt_database(run, job, err);
    struct journal journal = {job};
    bool ok = attempt_stream(run, &journal, err);
    journal_close(&journal);
    return ok;
}

/* After a failed attempt. Gives whether a cut-over has ended the job; `*again` if it was undone. */
static bool outwait_cutover(struct run *run, bool *again, struct error *err)
{
    if (err->kind != ERROR_FENCED || !run->epoch || spec_publishes(run->spec))
        return false;
    enum switch_news news = switch_await(run->spec, run->epoch, err);
    *again |= news == SWITCH_GO_ON;
    if (run->hooks->turns)
        *run->hooks->turns = news == SWITCH_TURN && spec_is_endless(run->spec);
    return news >= SWITCH_END;
}

bool migrate_run(struct spec *spec, const struct migrate_hooks *hooks, bool *refused,
                 struct error *err)
{
    if (spec->source.driver->group && !spec_publishes(spec))
        return group_run(spec, hooks, err);
    struct control *control = hooks->plan ? NULL : control_open(spec, err);
    if (!control && !hooks->plan)
        return false;
    atomic_bool met_marks = false;
    spec->met_marks = &met_marks;
    struct run run = {spec,
                      hooks,
                      {spec->retry_for_s},
                      {.on_reached = hooks->caught_up, .context = hooks->context},
                      .relay = relay_new(spec),
                      .control = control,
                      .standby = {control, &run.retry}};
    bool ok, again, ended_waiting = false;
    do {
        struct job job;
        ok = attempt(&run, &job, err);
        bool is_cut_off =
            !ok && err->kind == ERROR_PURGED && job.to && job.source && job.progress.checkpoint;
        again = job.restarts || (is_cut_off && spec->heals && !run.must_heal);
        run.must_heal |= is_cut_off && spec->heals;
        if (is_cut_off && !spec->heals)
            error_advise(err, "%s", heal_offer);
        job_close(&job);
        ok = ok || outwait_cutover(&run, &again, err);
        if (!ok && err->kind == ERROR_TRANSIENT && spec->outwaits_target &&
            relay_is_capturing(run.relay))
            retry_extend(&run.retry);
        if (!ok && !again)
            control_note_retry(control, err);
        again = !ok && (again || retry_again(&run.retry, err));
        ended_waiting =
            again && !(standby_wait(&run.standby, err) && control_attend(control, run.epoch, err));
    } while (again && !ended_waiting);
    relay_free(run.relay);
    spec->met_marks = NULL;
    /* A copy that was cut short is unfinished work, even in a job that would have had no end. */
    if (!ok && err->kind == ERROR_STOPPED && spec_is_endless(spec) &&
        (ended_waiting ? spec->streams : status_get().stage == STATUS_STREAMING))
        ok = true;
    status_begin(STATUS_IDLE, 0, 0);
    *refused = run.refused;
    free(run.goal.mark);
    if (run.refused)
        error_format(err, ERROR_CONFIG, "a check refused the job; dbweir check says why");
    control_close(control, ok && !run.refused ? NULL : err);
    return ok;
}
