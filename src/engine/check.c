#include "engine/check.h"

#include "base/word.h"
#include "engine/apply/binding.h"
#include "engine/cutover/record.h"
#include "engine/ddl/merged.h"
#include "engine/ddl/translated.h"
#include "engine/publish/publish.h"
#include "engine/ruling.h"
#include "engine/store/label.h"
#include "engine/store/relay.h"
#include "engine/store/watch.h"
#include "engine/values.h"

/* Whether the job will read the log from its checkpoint, rather than copy everything afresh. */
static bool needs_old_log(const struct job *job)
{
    const struct progress *progress = &job->progress;
    const struct spec *spec = job->spec;
    if (!progress->checkpoint || !spec->copies || (!progress->must_copy && !spec->recopy.count))
        return progress->checkpoint != NULL;
    for (size_t i = 0; i < progress->tables.count; i++) {
        const struct job_table *table = progress->tables.entries[i].value;
        if (table->state == TABLE_FOLLOWED && !merged_matches(job, table, &spec->recopy))
            return true;
    }
    return false;
}

bool check_identity(struct job *job, struct error *err)
{
    struct progress *progress = &job->progress;
    if (!progress_load(progress, err) || (progress->exists && !switch_guard(job, err)) ||
        !job_select_added(job, err))
        return false;
    struct buf mapping = {0};
    stage_describe(&job->spec->stage, &mapping);
    bool ok = !progress->exists || strcmp(progress->mapping, buf_text(&mapping)) == 0;
    if (!ok) {
        error_format(err, ERROR_CONFIG,
                     "the target already has a job named %s, with other tables or names: it has "
                     "\"%s\", and this one \"%s\"",
                     progress->job, progress->mapping, buf_text(&mapping));
        error_advise(err,
                     "repeat that job's arguments to carry it on, or give this one another --name");
    }
    buf_free(&mapping);
    return ok && (!progress->checkpoint || !job->source ||
                  job->from->capture->can_resume(job->source, progress->checkpoint, err) ||
                  error_wrap(err, "job %s", progress->job));
}

static void add_failure(struct findings *out, const char *id, const char *object,
                        const struct error *err)
{
    findings_add(out, id, FINDING_ERROR, object, "%s", err->message);
    if (err->hint[0])
        findings_fix(out, "%s", err->hint);
}

static void check_opaque_columns(const struct job *job, const struct table *table,
                                 const char *object, struct findings *out)
{
    const struct table *staged = stage_table(&job->spec->stage, table);
    for (const struct column *column = staged->columns;
         column < staged->columns + staged->column_count; column++) {
        if (column->type.form != FORM_OPAQUE)
            continue;
        const char *name = arena_printf(&out->arena, "%s.%s", object, column->name);
        findings_add(out, "column-type", FINDING_ERROR, name,
                     "the values of the %s column %s cannot be read", column->type.shape,
                     column->name);
        findings_fix(out, "leave it out with --drop-columns %s, or the table with --exclude %s",
                     word_of("%n.%n:%n", table->db, table->name, column->name).text,
                     word_of("%n.%n", table->db, table->name).text);
    }
    table_unref(staged);
}

static void check_counted_columns(const struct table *table, const char *object,
                                  struct findings *out)
{
    for (size_t i = 0; i < table->column_count; i++) {
        if (!table->columns[i].auto_increment || !table->columns[i].nullable)
            continue;
        findings_add(out, "auto-increment", FINDING_WARNING, object,
                     "the AUTO_INCREMENT column %s may hold NULL, which a target refuses or "
                     "replaces with a number",
                     table->columns[i].name);
        findings_fix(out, "make the column NOT NULL on the source");
    }
}

static void check_source_table(const struct job *job, const struct table_info *info,
                               const char *object, struct findings *out)
{
    const struct table *table = info->table;
    if (!table->identity && !table->sequence && job->spec->streams && !job->spec->target.store &&
        !spec_publishes(job->spec)) {
        findings_add(out, "no-key", FINDING_NOTE, object,
                     "the table has no key, so each update or delete scans it on the target");
        findings_fix(out, "if it is large and changes often, give it a primary key");
    }
    if (!info->transactional && !table->sequence && job->spec->copies)
        findings_add(out, "engine", FINDING_WARNING, object,
                     "a %s table stays locked against writes while it is copied, and is InnoDB on "
                     "the target",
                     table->engine);
    check_opaque_columns(job, table, object, out);
    if (!job->spec->target.store && !spec_publishes(job->spec))
        check_counted_columns(table, object, out);
    if (table->versioned)
        findings_add(out, "versioning", FINDING_WARNING, object,
                     "only the current rows are carried; the target keeps a history of its own");
}

static bool logs_cascades(const struct job *job)
{
    return job->source && job->from->describe->profile(job->source)->logs_cascades;
}

static bool has_its_parents(const struct job *job, const struct table *table, struct error *err)
{
    const struct selection *selection = &job->spec->stage.selection;
    if (job_translates(job) && logs_cascades(job))
        return true;
    for (size_t i = 0; i < table->foreign_key_count; i++) {
        const struct foreign_key *key = &table->foreign_keys[i];
        if (!foreign_key_acts(key) ||
            selection_has_table(selection, key->parent_db, key->parent_table))
            continue;
        bool parked =
            patterns_match(&selection->parked, key->parent_db, key->parent_table, selection->fold);
        error_format(
            err, ERROR_CONFIG,
            "changes cascade into it from %s.%s, which is %s, and cascades are not in the log",
            key->parent_db, key->parent_table, parked ? "parked" : "not selected");
        return error_hint(err, parked ? "park this table too"
                                      : "select that table too; for a job that has begun, "
                                        "`dbweir job add` does so");
    }
    return true;
}

bool check_cascades_into(const struct job *job, const struct table *table, struct error *err)
{
    return has_its_parents(job, table, err) || error_wrap(err, "%s.%s", table->db, table->name);
}

static void check_parents(const struct job *job, const struct table *table, const char *object,
                          struct findings *out)
{
    struct error problem;
    if (!has_its_parents(job, table, &problem))
        add_failure(out, "cascade", object, &problem);
}

/* A database repeats a cascade by itself, but a stream can carry only what is in the log. */
static void check_unlogged_cascades(const struct job *job, const struct table *table,
                                    const char *object, struct findings *out)
{
    if (table_takes_cascades(table) && !logs_cascades(job))
        findings_add(out, "cascade", FINDING_WARNING, object,
                     "the source does not log what cascades do to this table, so tail and stream "
                     "targets get no events for it");
}

/* `copy` has no need of cascades, so a job that resumes may never have had them checked. */
static void check_followed(struct job *job, struct findings *out)
{
    const struct progress *progress = &job->progress;
    if (progress->adopts || progress->intent.txn)
        return;
    bool parents_checked = progress->must_copy || job->spec->stage.selection.parked.count;
    for (size_t i = 0; i < progress->tables.count; i++) {
        const struct job_table *record = progress->tables.entries[i].value;
        /* As it was at the checkpoint, which is where the target is. */
        const struct table *table =
            catalog_find(&progress->catalog, record->source.db, record->source.name);
        const struct table *target = job_target_table(job, record->target);
        if (record->state != TABLE_FOLLOWED || !table || !target)
            continue;
        char *object = mem_printf("%s.%s", table->db, table->name);
        if (!parents_checked)
            check_parents(job, table, object, out);
        const struct table *source = stage_table(&job->spec->stage, table);
        struct error problem;
        if (!record->created && !job_translates(job) &&
            !(job->spec->recopy.count && job->spec->existing == EXISTING_DROP) &&
            !binding_check_actions(source, target, &problem))
            add_failure(out, "target-table", object, &problem);
        table_unref(source);
        free(object);
    }
}

static bool check_target_table(struct job *job, const struct table *table, const char *object,
                               struct findings *out, struct error *err)
{
    const struct spec *spec = job->spec;
    const struct progress *progress = &job->progress;
    struct name name = job_target_name(job, name_of(table));
    const struct table *target = job_target_table(job, name);
    const struct job_table *record = progress_find(progress, name);
    bool will_copy = spec->copies && (!progress->checkpoint || progress->must_copy) &&
                     !progress->adopts && !record;
    if (!target || record ||
        (will_copy ? spec->existing == EXISTING_DROP : progress->checkpoint != NULL))
        return true;
    const struct table *source = stage_table(&spec->stage, table);
    struct error problem;
    /* For sync, today's columns need not be those of the place that it starts from. */
    struct binding_rules rules = job_binding_rules(job, name_of(table));
    struct binding *binding = will_copy ? binding_new(source, target, &rules, &problem) : NULL;
    if (binding && binding->fits && !job_translates(job)) {
        findings_add(
            out, "target-table", FINDING_WARNING, object,
            "a column on the target may not hold every value; the job stops at one that it cannot");
        findings_fix(
            out, "`dbweir check --values` lists them, and --existing drop makes the table again");
    }
    if ((will_copy && !binding) ||
        (spec->streams && !job_translates(job) && !binding_check_actions(source, target, &problem)))
        add_failure(out, "target-table", object, &problem);
    binding_free(binding);
    table_unref(source);

    bool has_rows = false;
    if (will_copy && spec->existing == EXISTING_REFUSE &&
        !job->to->scan->has_rows(job->target, name, &has_rows, err))
        return false;
    if (has_rows) {
        findings_add(out, "existing-rows", FINDING_ERROR, object,
                     "%s.%s on the target already holds rows that are not this job's", name.db,
                     name.name);
        findings_fix(out, "--existing truncate empties it, and --existing drop makes it again");
    }
    return true;
}

/* Gives false for a table that must not be looked at further. */
static bool check_name(struct job *job, struct name name, bool merges, const char *object,
                       struct map *taken, struct findings *out)
{
    void **slot = map_slot_named(taken, name.db, name.name);
    if (*slot && job->spec->copies && !(merges && *slot == taken)) {
        findings_add(out, "names", FINDING_ERROR, object,
                     "it would have the same name on the target as %s: %s.%s",
                     *slot == taken ? "some shards" : (const char *)*slot, name.db, name.name);
        findings_fix(out, "give one of them another with --rename, or join them with --merge");
        return false;
    }
    *slot = merges ? (void *)taken : (void *)object;
    if (!job_has_one_server(job) ||
        !selection_has_table(&job->spec->stage.selection, name.db, name.name))
        return true;
    findings_add(out, "names", FINDING_ERROR, object,
                 "source and target are the same server, and %s.%s is itself a table of the source",
                 name.db, name.name);
    findings_fix(out, "name another database in the target's URL, or use --rename");
    return false;
}

/* The source may have purged as much of the log as the job's own store holds. */
static bool check_source(struct job *job, struct check_request request, struct findings *out,
                         struct error *err)
{
    const struct spec *spec = job->spec;
    char *stored_to = NULL;
    if (spec->target.driver && !relay_reach(spec, request.checkpoint, &stored_to, err))
        return false;
    bool is_ahead = stored_to && !job->from->capture->contains(request.checkpoint, stored_to);
    request.checkpoint = stored_to ? stored_to : request.checkpoint;
    size_t checked = out->count;
    char *dir = spec->target.store                             ? mem_strdup(spec->target.store)
                : spec->target.driver && relay_is_wanted(spec) ? relay_dir(spec)
                                                               : NULL;
    bool ok = job->from->describe->check_source(job->source, &request, out, err) &&
              (!dir || !spec->streams || !job->from->capture->outlook ||
               watch_check_room(spec, job->source, dir, out, err));
    for (size_t i = checked; ok && is_ahead && i < out->count; i++) {
        if (out->items[i].level != FINDING_ERROR || strcmp(out->items[i].id, "start-position") != 0)
            continue;
        findings_add(out, "start-position", FINDING_WARNING, "store",
                     "that place is the end of the job's store, which has changes that the target "
                     "lacks; after a failover, the source may lack them too");
        findings_fix(out,
                     "dbweir tail store:%s shows them; move that directory away to carry on from "
                     "the target's own place",
                     dir);
        break;
    }
    free(dir);
    free(stored_to);
    return ok;
}

bool check_job(struct job *job, struct findings *out, struct error *err)
{
    const struct spec *spec = job->spec;
    const struct inventory *inventory = &job->inventory;
    struct name *targets = arena_alloc(&job->arena, inventory->table_count * sizeof *targets);
    struct check_request request = {
        .selection = &spec->stage.selection,
        .inventory = inventory,
        .copies = spec->copies &&
                  (!job->progress.checkpoint || job->progress.must_copy || spec->recopy.count),
        .streams = spec->streams,
        .checkpoint = needs_old_log(job) && (spec->streams || job->progress.must_copy)
                          ? job->progress.checkpoint
                          : NULL,
        .from = job->progress.checkpoint ? NULL : spec->from,
        .until = spec->until,
        .reader_id = spec->reader_id,
        .needs_marks = spec->pair != NULL,
        .targets = targets,
        .target_count = inventory->table_count,
        .progress_db = spec->progress_db,
    };
    if (!request.copies || spec->existing != EXISTING_DROP)
        request.kept = &job->target_catalog;
    bool ok = ruling_check_job(job, err) && (!job->source || check_source(job, request, out, err));
    struct map taken = {0};
    for (size_t i = 0; ok && i < inventory->table_count; i++) {
        const struct table *table = inventory->tables[i].table;
        char *text = mem_printf("%s.%s", table->db, table->name);
        const char *object = arena_strdup(&job->arena, text);
        free(text);
        targets[i] = job_target_name(job, name_of(table));
        if (!job->progress.checkpoint || job->progress.must_copy ||
            spec->stage.selection.parked.count) {
            check_source_table(job, &inventory->tables[i], object, out);
            if (job->to && spec->streams)
                check_parents(job, table, object, out);
            if (!job->to)
                check_unlogged_cascades(job, table, object, out);
        }
        if (job->to &&
            check_name(job, targets[i], stage_merges(&spec->stage, table), object, &taken, out))
            ok = check_target_table(job, table, object, out, err);
    }
    map_free(&taken);
    if (ok && request.copies && job_translates(job))
        translated_check(job, out);
    if (ok && job->to && spec->streams)
        check_followed(job, out);
    return ok && (!job->to || job->to->describe->check_target(job->target, &request, out, err));
}

/* A store's progress is its own end. */
static bool check_store_target(struct job *job, struct findings *out, struct error *err)
{
    const struct spec *spec = job->spec;
    struct store_survey survey;
    bool ok = store_survey(spec->target.store, NULL, &survey, err);
    struct store_label wanted = label_of(spec, &survey.arena);
    wanted.aids = NULL;
    if (ok && survey.last && !label_serves(&survey.label, &wanted)) {
        const struct store_label *held = &survey.label;
        findings_add(out, "job", FINDING_ERROR, spec->target.display,
                     "the store holds other tables: %s%s%s of %s",
                     held->tables ? held->tables : "*.*", held->exclude ? " less " : "",
                     held->exclude ? held->exclude : "", held->source);
        findings_fix(out, "repeat those arguments to carry it on, or use another directory");
    }
    job->progress.checkpoint = mem_strdup(survey.last);
    arena_free(&survey.arena);
    return ok;
}

bool check_opened(struct job *job, struct findings *out, struct error *err)
{
    bool ok = true;
    if (job->to) {
        if (!check_identity(job, err)) {
            ok = !error_is_passing(err);
            if (!err->code) /* A refusal by the server shows again among its privileges. */
                add_failure(out, "job", job->spec->name, err);
            progress_free(&job->progress);
        }
        ok = ok && job_read_target(job, err);
    }
    struct journal journal = {job};
    ok = ok && job_read_inventory(job, err) &&
         (!job->spec->target.store || check_store_target(job, out, err)) &&
         (!spec_publishes(job->spec) ||
          (journal_prepare(&journal, err) && publish_check(&journal, out, err))) &&
         check_job(job, out, err);
    journal_close(&journal);
    return ok;
}

bool check_run(struct spec *spec, struct findings *out, struct error *err)
{
    struct job job;
    bool ok = job_open(&job, spec, err) && check_opened(&job, out, err) &&
              (!spec->checks_values || values_check(&job, out, err));
    job_close(&job);
    return ok;
}
