/*
 * Barriers. Each partition records its arrival with the rows that came before. When all have, the
 * leader carries the barrier out as any job would, and records its name; then they go on.
 */
#include "engine/group/member.h"

#include "base/log.h"
#include "engine/ddl/barrier.h"
#include "engine/ddl/translated.h"

static bool opens_copy(const struct change *change)
{
    const struct statement *statement = change->statement;
    return statement->kind == STATEMENT_CREATE_TABLE && statement->mention_count &&
           change->flags & CHANGE_LOOSE;
}

static bool refuse_rows(struct name target, struct error *err)
{
    error_format(err, ERROR_CONFIG,
                 "a copy of %s.%s begins, and the target's table, which this job did not make, "
                 "holds rows",
                 target.db, target.name);
    return error_hint(err, "--existing truncate empties it, and --existing drop makes it again");
}

/* All of this is harmless to repeat, as no row is written until the barrier has been crossed. */
static bool open_copy(struct barrier *barrier, struct error *err)
{
    struct job *job = barrier->job;
    struct spec *spec = job->spec;
    struct name source = mention_name(barrier->statement->mentions);
    struct name target = job_target_name(job, source);
    if (!selection_has_table(&spec->stage.selection, source.db, source.name))
        return true;
    const struct job_table *record = progress_find(&job->progress, target);
    bool exists = job_target_table(job, target) != NULL, has_rows = false;
    bool makes = !exists || (record && record->created) || spec->existing == EXISTING_DROP;
    if (!makes && !job->to->scan->has_rows(job->target, target, &has_rows, err))
        return false;
    if (has_rows && spec->existing == EXISTING_REFUSE)
        return refuse_rows(target, err);
    progress_put(&job->progress, target, source, TABLE_FOLLOWED)->created = makes;
    job->target_version++; /* Its rows may have been passed over until now. */
    altered_forget(job, target);
    if (!progress_commit(&job->progress, NULL, err))
        return false;
    if (!makes)
        return !has_rows || job_run_ddl(job, "TRUNCATE TABLE %t", source, target, err);
    enum ddl_policy *policy = &spec->on_ddl[STATEMENT_CREATE_TABLE], chosen = *policy;
    *policy = DDL_APPLY;
    bool ok = (!exists || job_run_ddl(job, "DROP TABLE IF EXISTS %t", source, target, err)) &&
              barrier_cross(barrier, err);
    *policy = chosen;
    return ok;
}

static bool run_statement(struct job *job, const struct change *change, const char *name,
                          struct error *err)
{
    struct txn txn = *change->txn;
    txn.id = name; /* By which a statement that was cut short is known again. */
    struct barrier barrier = {job, &txn, change->statement};
    if (opens_copy(change) ? open_copy(&barrier, err) : barrier_cross(&barrier, err))
        return true;
    if (err->kind == ERROR_UNSUPPORTED)
        error_advise(err, "restart the group with --park TABLE. Once it has passed, restart it "
                          "without, and have the topic's writer copy the table again: dbweir job "
                          "recopy NAME TABLE");
    return false;
}

/* Tables that the target already has are followed too, so their cascades must be known. */
static bool adopt(struct job *job, const struct batch *batch, struct error *err)
{
    for (size_t i = 0; i < batch->edit_count; i++) {
        const struct table *table = batch->edits[i].table;
        const struct job_table *record = table ? job_find_table(job, name_of(table)) : NULL;
        if (record && job_translates(job) && !translated_release(job, table, record->target, err))
            return false;
    }
    return true;
}

static bool carry_out(struct member *member, struct batch *batch, struct error *err)
{
    struct job *job = &member->job;
    if (!stage_run(&member->pass, batch, err))
        return false;
    for (size_t i = 0; i < batch->edit_count; i++) { /* A new database takes its default from it. */
        if (!batch->edits[i].name)
            catalog_set_database(&job->progress.catalog, batch->edits[i].db,
                                 batch->edits[i].collation);
    }
    for (size_t i = 0; i < batch->change_count; i++) {
        if (batch->changes[i].kind == CHANGE_STATEMENT &&
            !run_statement(job, &batch->changes[i], batch->checkpoint, err))
            return false;
    }
    progress_begin(&job->progress);
    if (!member_write(member, &batch, 1, err) || !adopt(job, batch, err) ||
        !progress_add_edits(&job->progress, batch->edits, batch->edit_count, err))
        return false;
    seats_cross(member, batch->checkpoint);
    return progress_commit(&job->progress, "", err); /* The offsets are the checkpoint. */
}

static bool lead(struct member *member, struct error *err)
{
    const struct share *share = member->share;
    struct batch *batch = share->partitions->barrier;
    size_t count = share_topic_size(share, 0), arrived = 0;
    if (!batch || !batch->checkpoint ||
        (member->crossed && strcmp(member->crossed, batch->checkpoint) == 0))
        return true;
    if (!seats_read(member, err))
        return false;
    for (size_t i = 0; i < count; i++) {
        const char *name = member->seats[i].waits_at;
        if (!name || (member->crossed && strcmp(name, member->crossed) == 0))
            continue;
        if (strcmp(name, batch->checkpoint) != 0)
            return share_refuse_barriers(share->partitions->topic, err);
        arrived++;
    }
    return arrived < count || carry_out(member, batch, err);
}

/* DDL from another program's topics cannot be put in order with the rows, so it is not applied. */
static bool pass_unordered(const struct member *member, const struct batch *batch,
                           struct error *err)
{
    const struct statement *statement = batch->statements[0];
    const char *pos = batch->changes->txn->pos;
    enum statement_kind kind = statement->kind;
    bool is_harmless =
        (kind > STATEMENT_INDEX && kind < STATEMENT_DML) || kind < STATEMENT_DROP_DATABASE;
    if (is_harmless || !stage_concerns(&member->spec->stage, statement))
        return true;
    bool keeps_rows = kind == STATEMENT_CREATE_TABLE || kind == STATEMENT_INDEX ||
                      (kind == STATEMENT_ALTER_TABLE && !strcasestr(statement->sql, "PARTITION"));
    enum ddl_policy policy = member->spec->on_ddl[kind];
    if (policy == DDL_SKIP || (keeps_rows && policy == DDL_APPLY)) {
        log_warn("%s: not applied, so make this change to the target by hand: %.*s", pos,
                 SHOWN_SQL_BYTES, statement->sql);
        return true;
    }
    error_format(err, ERROR_CONFIG, "%s: only the dbweir format keeps DDL in order with rows: %.*s",
                 pos, SHOWN_SQL_BYTES, statement->sql);
    return error_hint(err, "make the change to the target by hand, and pass it with --on-ddl "
                           "KIND=skip, such as truncate=skip");
}

static bool check_topic(const struct share *share, const struct partition *partition,
                        struct error *err)
{
    if (strcmp(partition->topic, share->partitions->topic) == 0)
        return true;
    error_format(err, ERROR_USAGE, "%s is in the dbweir format, and so must be read alone",
                 partition->topic);
    return error_hint(err, "run a job for each such topic");
}

bool gate_attend(struct member *member, bool *waits, struct error *err)
{
    const struct share *share = member->share;
    bool has_asked = false;
    *waits = false;
    for (struct partition *partition = share->partitions;
         partition < share->partitions + share->count; partition++) {
        const struct batch *batch = partition->barrier;
        if (!batch)
            continue;
        if (!batch->checkpoint) {
            if (!pass_unordered(member, batch, err))
                return false;
            partition_pass(partition);
            continue;
        }
        if (!check_topic(share, partition, err) ||
            (!has_asked && !(member->leads ? lead(member, err) : seats_read_group(member, err))))
            return false;
        has_asked = true;
        if (member->crossed && strcmp(member->crossed, batch->checkpoint) == 0) {
            member->is_stale |= !member->leads;
            partition_pass(partition);
        } else {
            *waits = true;
        }
    }
    return true;
}
