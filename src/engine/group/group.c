#include "engine/group/group.h"

#include "base/clock.h"
#include "base/log.h"
#include "engine/apply/conflict.h"
#include "engine/ddl/translated.h"
#include "engine/group/member.h"
#include "engine/status.h"

#define ROUND_BYTES (8 * MIB)

enum {
    POLL_MS = 100,
    CONFIRM_MS = 1000,
    LINGER_MS = 15000, /* For the other members to leave, so that foreign keys can be added. */
    IMPATIENT_MS = 30000,
};

struct run {
    struct member member;
    struct retry *retry;
    struct migrate_hooks *hooks;
    int64_t *marks;       /* Where the partitions ended when this attempt began. */
    int64_t reached_ms;   /* When the group was seen to have got there, or 0. */
    int64_t waiting_ms;   /* Since when a partition has stood at a barrier, or 0. */
    int64_t confirmed_ms; /* When the source was last told the offsets. */
    bool has_news, ended;
};

static bool open_target(struct member *member, struct error *err)
{
    struct spec *spec = member->spec;
    member->job = (struct job){spec, spec->source.driver, spec->target.driver};
    member->applier = (struct applier){&member->job, &member->job.progress};
    member->pass = (struct stage_pass){&spec->stage};
    return job_open_target(&member->job, err);
}

/* Closing the connection gives up its fences, and rolls back what it has not committed. */
static void close_target(struct member *member)
{
    applier_free(&member->applier);
    stage_pass_free(&member->pass);
    job_close(&member->job);
    member->epoch = 0;
}

static bool check_mapping(const struct job *job, const char *mapping, struct error *err)
{
    if (!job->progress.exists || strcmp(job->progress.mapping, mapping) == 0)
        return true;
    error_format(
        err, ERROR_CONFIG,
        "the target already has a job named %s, with other tables or names: it has \"%s\", "
        "and this one \"%s\"",
        job->spec->name, job->progress.mapping, mapping);
    return error_hint(
        err, "give every member of a group the same arguments, or this one another --name");
}

/* Gives whether any followed table is one that --park names. The leader then parks it. */
static bool park(struct member *member)
{
    struct progress *progress = &member->job.progress;
    const struct selection *selection = &member->spec->stage.selection;
    bool any = false;
    for (size_t i = 0; i < progress->tables.count; i++) {
        struct job_table *table = progress->tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED && patterns_match(&selection->parked, table->source.db,
                                                             table->source.name, selection->fold)) {
            any = true;
            if (member->leads)
                progress_set_state(progress, table, TABLE_PARKED);
        }
        if (table->state == TABLE_PARKED)
            log_warn_once("%s.%s is parked: its changes are left out until it is copied again",
                          table->source.db, table->source.name);
    }
    return any;
}

static bool take_lead(struct member *member, const char *mapping, struct error *err)
{
    struct progress *progress = &member->job.progress;
    if (!progress_load(progress, err) || !check_mapping(&member->job, mapping, err) ||
        !progress_claim(progress, mapping, 0, err))
        return false;
    progress->adopts = progress->header_dirty = true;
    park(member);
    return progress_commit(progress, NULL, err) && job_read_target(&member->job, err);
}

static bool await_leader(struct member *member, const char *mapping, struct error *err)
{
    for (int64_t start_ms = clock_steady_ms();; clock_sleep_ms(POLL_MS)) {
        member->is_stale = true;
        if (!stop_check(err) || !member_refresh(member, err) ||
            !check_mapping(&member->job, mapping, err))
            return false;
        if (member->job.progress.adopts && !park(member))
            return true;
        if (clock_steady_ms() - start_ms > IMPATIENT_MS)
            return error_set(err, ERROR_RETRY,
                             "the member that has the first partition has not taken up the job, or "
                             "has another --park");
    }
}

static void log_share(const struct share *share)
{
    size_t count = 0;
    for (size_t i = 0; i < share->count; i++)
        count += share->partitions[i].mine;
    log_info("applying %zu of %zu partitions", count, share->count);
}

/* Of members that make the same table at once, all but one may be refused. */
static bool prepare(struct job *job, struct error *err)
{
    if (altered_prepare(job, err) && conflict_prepare(job, err))
        return translated_open(job, err);
    err->kind = err->kind == ERROR_DRIFT ? ERROR_RETRY : err->kind;
    return false;
}

static bool begin_tenure(struct member *member, struct error *err)
{
    struct job *job = &member->job;
    struct buf mapping = {0};
    stage_describe(&member->spec->stage, &mapping);
    member->leads = member->share->partitions->mine;
    member->is_stale = false;
    bool ok = progress_load(&job->progress, err) && check_mapping(job, buf_text(&mapping), err) &&
              seats_claim(member, err) &&
              (member->leads ? take_lead : await_leader)(member, buf_text(&mapping), err) &&
              seats_read_group(member, err) && prepare(job, err);
    buf_free(&mapping);
    if (!ok)
        return false;
    catalog_free(&member->suggestions.tables);
    member->suggestions = (struct suggestions){0};
    suggestions_take(&member->suggestions, job);
    log_share(member->share);
    return member->ops->start(member->reader, err);
}

static bool write_round(struct run *run, struct batch **batches, size_t count, struct error *err)
{
    struct member *member = &run->member;
    if (count && !member_refresh(member, err))
        return false;
    seats_advance(member);
    if (!member->job.progress.in_transaction)
        return true;
    const struct batch *last = count ? batches[count - 1] : NULL;
    int64_t time_us = last ? last->changes[last->change_count - 1].txn->time_us : 0;
    for (size_t i = 0; i < count; i++) {
        if (!stage_run(&member->pass, batches[i], err))
            return false;
    }
    if (!member_write(member, batches, count, err) || !seats_commit(member, err))
        return false;
    status_add_rows(member->applier.rows);
    status_set_lag(time_us ? clock_wall_us() - time_us : 0);
    member->applier.rows = 0;
    run->has_news = true;
    retry_note_success(run->retry);
    return true;
}

/* Whatever has been read has moved the offsets, so all of it goes into one transaction. */
static bool read_round(struct run *run, enum share_event *event, struct error *err)
{
    struct member *member = &run->member;
    struct batch **batches = NULL;
    size_t count = 0, bytes = 0, limit = size_min(ROUND_BYTES, member->spec->memory_bytes / 4);
    int64_t timeout_ms = run->waiting_ms ? 2 + (clock_steady_ms() - run->waiting_ms) / 8 : POLL_MS;
    bool ok = true, is_alive = true;
    struct error failure;
    *event = SHARE_KEPT;
    for (bool more = true; more && *event == SHARE_KEPT && bytes < limit;) {
        struct batch *batch = batch_new();
        is_alive = member->ops->read(member->reader, batch,
                                     count ? 0 : (int)(timeout_ms < POLL_MS ? timeout_ms : POLL_MS),
                                     event, &failure);
        more = is_alive && batch->change_count;
        bytes += batch_bytes(batch);
        if (more)
            *ARRAY_PUSH(batches, count) = batch;
        else
            batch_unref(batch);
    }
    if (member->epoch)
        ok = write_round(run, batches, count, err);
    if (ok && is_alive && !count && !run->waiting_ms)
        status_set_lag(0);
    while (count)
        batch_unref(batches[--count]);
    free(batches);
    if (ok && !is_alive)
        *err = failure;
    return ok && is_alive;
}

static bool has_reached(const struct run *run, bool ours)
{
    const struct member *member = &run->member;
    for (size_t i = 0; i < member->share->count; i++) {
        if (member->share->partitions[i].mine == ours && run->marks[i] &&
            member->seats[i].next < run->marks[i])
            return false;
    }
    return true;
}

/* They would get in the way of a member that is still writing, so the leader adds them last. */
static bool close_tables(struct run *run, struct error *err)
{
    struct member *member = &run->member;
    bool has_keys = false, is_alone = true;
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(&member->job.progress.catalog, &at));)
        has_keys |= table->foreign_key_count && job_translates(&member->job);
    for (size_t i = 0; i < member->share->count; i++)
        is_alone &= member->share->partitions[i].mine;
    if (is_alone || !has_keys)
        return translated_close(&member->job, err);
    run->ended = clock_steady_ms() - run->reached_ms > LINGER_MS;
    if (run->ended)
        log_warn("other members are still running, so the foreign keys are not added; the last to "
                 "end with --until caught-up adds them");
    return true;
}

static bool look_ahead(struct run *run, struct error *err)
{
    struct member *member = &run->member;
    if (!run->reached_ms && has_reached(run, true)) {
        if (!seats_read(member, err))
            return false;
        if (has_reached(run, false)) {
            run->reached_ms = clock_steady_ms();
            retry_note_success(run->retry);
            log_info("caught up with %s", member->spec->source.display);
            if (run->hooks->caught_up)
                run->hooks->caught_up(run->hooks->context);
            run->hooks->caught_up = NULL;
        }
    }
    run->ended = run->reached_ms && member->spec->until;
    return !run->ended || !member->leads || close_tables(run, err);
}

static bool attend(struct run *run, struct error *err)
{
    struct member *member = &run->member;
    bool waits;
    char *crossed = mem_strdup(member->crossed);
    bool ok = gate_attend(member, &waits, err);
    bool has_moved = member->crossed && (!crossed || strcmp(crossed, member->crossed) != 0);
    free(crossed);
    int64_t now_ms = clock_steady_ms();
    run->waiting_ms = has_moved || (waits && !run->waiting_ms) ? now_ms
                      : waits                                  ? run->waiting_ms
                                                               : 0;
    if (waits && now_ms - run->waiting_ms > IMPATIENT_MS)
        log_warn_once("waiting at a change to the schema, until every partition has got there and "
                      "it has been applied");
    ok = ok && write_round(run, NULL, 0, err) && look_ahead(run, err);
    if (ok && run->has_news && (run->ended || now_ms - run->confirmed_ms >= CONFIRM_MS)) {
        member->ops->confirm(member->reader);
        run->confirmed_ms = now_ms;
        run->has_news = false;
    }
    return ok;
}

static bool serve(struct run *run, struct error *err)
{
    struct member *member = &run->member;
    while (!run->ended) {
        enum share_event event;
        if (!stop_check(err) || !read_round(run, &event, err))
            return false;
        if (event == SHARE_TAKEN) {
            close_target(member);
            run->waiting_ms = 0;
        }
        if ((event == SHARE_TAKEN && !open_target(member, err)) ||
            (event == SHARE_GIVEN && !begin_tenure(member, err)) ||
            (member->epoch && !attend(run, err)))
            return false;
    }
    return true;
}

static bool join(struct run *run, struct error *err)
{
    struct member *member = &run->member;
    const struct spec *spec = member->spec;
    member->request = spec_capture_request(spec);
    member->suggestions.stage = &spec->stage;
    suggestions_offer(&member->suggestions, &member->request);
    char *group = mem_printf("dbweir.%s.%s", spec->name, member->token);
    struct result topics = {0};
    bool ok = seats_list_topics(member, &topics, err) &&
              (member->reader = member->ops->open(&member->request, group, &member->share, err)) &&
              seats_check_topics(member, &topics, err);
    arena_free(&topics.arena);
    free(group);
    if (!ok)
        return false;
    if (!member->share->count && spec->until) {
        error_format(err, ERROR_CONFIG, "%s has no topic", spec->source.display);
        return error_hint(err, "correct the prefix, or start the job that writes there first");
    }
    run->retry->armed = true;
    if (spec->from && member->identity)
        log_warn_once("job %s has recorded progress on the target, which wins over --from %s",
                      spec->name, spec->from);
    member->seats = mem_alloc(member->share->count + 1, sizeof *member->seats);
    run->marks = mem_alloc(member->share->count + 1, sizeof *run->marks);
    return member->ops->locate(member->reader, "now", run->marks, err) &&
           ((!member->share->count && !spec->from) || seats_begin(member, err));
}

static void put_definitions(const struct catalog *catalog, struct buf *out)
{
    const struct table *table;
    for (size_t at = 0; (table = catalog_next(catalog, &at));)
        table_pack(table, out);
}

/* Rows that did not fit may do so, if someone has altered the target since it was read. */
static void reconsider(struct member *member, struct error *err)
{
    struct job *job = &member->job;
    struct buf before = {0}, now = {0};
    struct error unheard;
    put_definitions(&job->target_catalog, &before);
    writer_reset(&job->writer);
    writer_add(&job->writer, "ROLLBACK");
    if (writer_flush(&job->writer, &unheard) && job_read_target(job, &unheard)) {
        put_definitions(&job->target_catalog, &now);
        if (before.len != now.len || memcmp(buf_text(&before), buf_text(&now), now.len) != 0)
            error_format(err, ERROR_RETRY, "the target's tables have been altered");
    }
    buf_free(&before);
    buf_free(&now);
}

static bool attempt(struct spec *spec, struct retry *retry, struct migrate_hooks *hooks,
                    struct error *err)
{
    struct run run = {{spec, spec->source.driver->group}, retry, hooks};
    struct member *member = &run.member;
    bool ok =
        open_target(member, err) && seats_enrol(member, err) && join(&run, err) && serve(&run, err);
    if (!ok && member->epoch && !member->job.progress.checkpoint && member->job.target_version &&
        (err->kind == ERROR_DRIFT || err->kind == ERROR_CONFIG))
        reconsider(member, err);
    close_target(member);
    for (size_t i = 0; member->seats && i < member->share->count; i++)
        free(member->seats[i].waits_at);
    member->ops->close(member->reader);
    catalog_free(&member->suggestions.tables);
    void *owned[] = {member->seats, member->token, member->identity, member->crossed, run.marks};
    for (size_t i = 0; i < COUNT_OF(owned); i++)
        free(owned[i]);
    return ok;
}

static bool check_request(const struct spec *spec, struct error *err)
{
    if (spec->until && !spec_ends_when_caught_up(spec))
        return error_set(err, ERROR_USAGE, "for %s, --until takes only caught-up",
                         spec->source.display);
    return !spec->pair || error_set(err, ERROR_USAGE, "--two-way needs two databases");
}

bool group_run(struct spec *spec, const struct migrate_hooks *hooks, struct error *err)
{
    if (!check_request(spec, err))
        return false;
    if (hooks->plan) {
        buf_printf(hooks->plan,
                   "job %s: join the group that applies %s to %s\nprogress is kept in the target's "
                   "database %s; nothing has been written\n",
                   spec->name, spec->source.display, spec->target.display, spec->progress_db);
        return true;
    }
    struct retry retry = {spec->retry_for_s};
    struct migrate_hooks pending = *hooks;
    status_begin(STATUS_STREAMING, 0, 0);
    bool ok;
    while (!(ok = attempt(spec, &retry, &pending, err))) {
        if (err->kind == ERROR_FENCED)
            error_format(err, ERROR_RETRY, "another member has taken over a partition");
        retry.armed |= err->kind == ERROR_RETRY;
        if (!retry_again(&retry, err))
            break;
    }
    status_begin(STATUS_IDLE, 0, 0);
    return ok || (err->kind == ERROR_STOPPED && !spec->until);
}
